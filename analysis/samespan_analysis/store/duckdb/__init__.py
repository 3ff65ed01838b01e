"""A DuckDB file of span and run rows: writing it, and running users' queries on it."""
