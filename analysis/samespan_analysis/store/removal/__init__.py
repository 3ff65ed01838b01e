"""Removing runs from the trace files that samespan wrote: by age, or by user or session."""
