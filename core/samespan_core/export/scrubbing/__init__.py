"""Applies the content setting and the redactor to spans that other code made or added to."""

from samespan_core.export.scrubbing.spans import Scrubber, current_scrubber

__all__ = ["Scrubber", "current_scrubber"]
