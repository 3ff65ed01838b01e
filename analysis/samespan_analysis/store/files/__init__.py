"""The source for trace files, and its cache."""
