"""Trace files, from bytes to spans and scores."""
