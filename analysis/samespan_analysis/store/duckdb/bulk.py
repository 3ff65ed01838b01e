"""Gets rows into DuckDB in bulk, through a file: inserting them one by one is a hundred times slower."""

import glob
from collections.abc import Iterable, Mapping
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec

from samespan_analysis.store.duckdb.database import Connection

TEXT_MAP = "MAP(VARCHAR, VARCHAR)"
_encoder = msgspec.json.Encoder()


class BulkTable:
    def __init__(self, name: str, columns: Mapping[str, str]) -> None:
        self.name = name
        self.columns = columns
        # Short keys and no nulls leave less to write and to parse.
        self._keys = {column: f"c{index}" for index, column in enumerate(columns)}
        self._row = msgspec.defstruct(
            "Row", [(key, Any, None) for key in self._keys.values()], omit_defaults=True, gc=False
        )

    def create(self, connection: Connection) -> None:
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        connection.execute(f"CREATE TABLE IF NOT EXISTS {self.name} ({columns})")

    def insert(self, connection: Connection, rows: Iterable[Iterable[Any]], scratch: Path) -> None:
        """Columns that a row leaves off at its end are null."""
        text = _encoder.encode_lines(starmap(self._row, rows))
        if not text:
            return
        types = {self._keys[name]: kind for name, kind in self.columns.items()}
        longest = max(len(text), 2**20)
        try:
            scratch.write_bytes(text)
            connection.execute(
                f"INSERT INTO {self.name} FROM read_json($path, format = 'newline_delimited',"
                f" columns = {types}, hive_partitioning = false, maximum_object_size = {longest})",
                {"path": glob.escape(str(scratch))},
            )
        finally:
            scratch.unlink(missing_ok=True)
