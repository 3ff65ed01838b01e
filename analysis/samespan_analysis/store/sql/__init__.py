"""The SQL that DuckDB and ClickHouse share."""
