"""The table of spans' attributes, which holds content and is filled only once a command needs it.

DuckDB reads and writes a fixed number of rows at a time, however large they are. So a span with much content
is followed by empty rows, which take no room on disk and keep that number of rows to a few megabytes.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from samespan_analysis.ingest.conventions.fields import as_text
from samespan_analysis.model.spans import Span
from samespan_analysis.store.duckdb.bulk import TEXT_MAP, BulkTable
from samespan_analysis.store.duckdb.database import Connection

ATTRIBUTES = BulkTable(
    "span_attributes",
    {"trace_id": "VARCHAR", "span_id": "VARCHAR", "start_ns": "BIGINT", "file": "INTEGER"}
    | {"attributes": TEXT_MAP, "resource": TEXT_MAP},
)
_BYTES_HELD = 8 * 2**20
_BYTES_PER_ROW = 2048


class AttributeWriter:
    """Writes the rows of `ATTRIBUTES`, a few megabytes at a time."""

    def __init__(self, connection: Connection, folder: Path) -> None:
        self._connection, self._folder = connection, folder
        self._rows: list[tuple[Any, ...]] = []
        self._bytes = 0

    def add(self, spans: list[Span], file: int) -> None:
        for span in spans:
            attributes, resource = _texts(span.attributes), _texts(span.resource)
            self._rows.append((span.trace_id, span.span_id, span.start_ns, file, attributes, resource))
            size = 50 * (len(attributes) + len(resource)) + sum(map(len, attributes.values()))
            if size > _BYTES_PER_ROW:
                self._rows += [(None, None, None, file)] * (size // _BYTES_PER_ROW)
            self._bytes += size
            if self._bytes > _BYTES_HELD:
                self.finish()

    def finish(self) -> None:
        ATTRIBUTES.insert(self._connection, self._rows, self._folder / "rows.jsonl")
        self._rows, self._bytes = [], 0


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {key: value if type(value) is str else as_text(value) for key, value in values.items()}
