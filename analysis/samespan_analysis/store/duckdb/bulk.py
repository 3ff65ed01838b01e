"""Gets rows into DuckDB in bulk, as JSON Lines: inserting them one by one is a hundred times slower."""

import glob
import json
from collections.abc import Iterable, Mapping
from itertools import starmap
from pathlib import Path
from typing import Any

import msgspec

from samespan_analysis.store.duckdb.database import Connection

TEXT_MAP = "MAP(VARCHAR, VARCHAR)"
_encoder = msgspec.json.Encoder()


class BulkTable:
    """A table. `usual` has the value that most rows have in a column that is never null."""

    def __init__(
        self, name: str, columns: Mapping[str, str], usual: Mapping[str, bool] | None = None
    ) -> None:
        usual = usual or {}
        self.name = name
        self.columns = columns
        # Short keys and no nulls or usual values leave less to write and to parse.
        self._keys = {column: f"c{index}" for index, column in enumerate(columns)}
        self._row = msgspec.defstruct(
            "Row",
            [(key, Any, usual.get(column)) for column, key in self._keys.items()],
            omit_defaults=True,
            gc=False,
        )
        self._values = ", ".join(
            f"coalesce({key}, {usual[column]})" if column in usual else key
            for column, key in self._keys.items()
        )

    def create(self, connection: Connection) -> None:
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        connection.execute(f"CREATE TABLE IF NOT EXISTS {self.name} ({columns})")

    def insert(self, connection: Connection, rows: Iterable[Iterable[Any]], folder: Path | None) -> None:
        """Columns that a row leaves off at its end are null. With no `folder` for a file, it is slower."""
        text = _encoder.encode_lines(starmap(self._row, rows))
        if not text:
            return
        types = {self._keys[name]: kind for name, kind in self.columns.items()}
        insert = f"INSERT INTO {self.name} SELECT {self._values} FROM "
        if folder is None:
            lines = "SELECT unnest(string_split($text, chr(10))) AS line"
            connection.execute(
                f"{insert} (SELECT unnest(from_json(line, '{json.dumps(types)}')) FROM ({lines}))",
                {"text": text[:-1].decode()},
            )
            return
        scratch, longest = folder / "rows.jsonl", max(len(text), 2**20)
        try:
            scratch.write_bytes(text)
            connection.execute(
                f"{insert} read_json($path, format = 'newline_delimited',"
                f" columns = {types}, hive_partitioning = false, maximum_object_size = {longest})",
                {"path": glob.escape(str(scratch))},
            )
        finally:
            scratch.unlink(missing_ok=True)
