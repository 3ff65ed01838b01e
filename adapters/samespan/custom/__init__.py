"""The same spans for code that uses no framework, or one with no adapter."""

from samespan_core.base.framework import Framework

CUSTOM = Framework("custom")
