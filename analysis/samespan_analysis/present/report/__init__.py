"""Reports: one file, made once."""
