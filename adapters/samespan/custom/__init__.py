"""The same spans for code that uses no framework, or one with no adapter."""
