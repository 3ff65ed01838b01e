"""The sources of traces: files behind a DuckDB cache, ClickHouse, and either without content."""
