"""Trace files, from bytes to spans."""
