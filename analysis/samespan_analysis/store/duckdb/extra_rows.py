"""The tables of `EXTRAS`, which may hold content. Each is filled only once a command needs it.

DuckDB reads and writes a fixed number of rows at a time, however large they are. So a span with much content
is followed by empty rows, which take no room on disk and keep that number of rows to a few megabytes.
"""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from samespan_analysis.ingest.conventions.fields import as_text
from samespan_analysis.ingest.conventions.readable import is_content, readable_texts, searchable
from samespan_analysis.model.spans import Span
from samespan_analysis.store.duckdb.bulk import TEXT_MAP, BulkTable
from samespan_analysis.store.duckdb.database import Connection
from samespan_analysis.store.sql.tables import ATTRIBUTES, LABELS, TEXTS

_ORIGIN = {"file": "INTEGER", "trace_id": "VARCHAR"}
_MAPS = {"span_id": "VARCHAR", "start_ns": "BIGINT", "attributes": TEXT_MAP, "resource": TEXT_MAP}
EXTRA_TABLES = {
    name: BulkTable(name, _ORIGIN | columns)
    for name, columns in (
        (LABELS, _MAPS),
        (ATTRIBUTES, _MAPS),
        (TEXTS, {"span_ids": "VARCHAR", "text": "VARCHAR"}),
    )
}
_BYTES_HELD = 8 * 2**20
_BYTES_PER_ROW = 2048


class ExtraWriter:
    """Writes the rows of these `EXTRAS`, a few megabytes at a time."""

    def __init__(self, connection: Connection, folder: Path | None, extras: Collection[str]) -> None:
        self._connection, self._folder = connection, folder
        self._rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in extras}
        self._readers: dict[tuple[int, str], dict[str, list[str]]] = {}
        """By file and trace, the spans that have each text. Each call of a chat repeats the one before."""
        self._bytes = 0

    def add(self, spans: list[Span], file: int) -> None:
        for span in spans if self._rows else ():
            if ATTRIBUTES in self._rows:
                self._add_maps(ATTRIBUTES, span, _texts(span.attributes), file)
            if LABELS in self._rows:
                labels = span.attributes.copy()
                for key in _content_keys(tuple(labels)):
                    del labels[key]
                self._add_maps(LABELS, span, _texts(labels), file)
            if TEXTS in self._rows:
                self._hold_texts(span, file)
            if self._bytes > _BYTES_HELD:
                self.finish()

    def finish(self) -> None:
        for (file, trace_id), readers in self._readers.items():
            by_spans: dict[str, list[str]] = {}
            for text, span_ids in readers.items():
                by_spans.setdefault(" ".join(span_ids), []).append(searchable(text))
            for listed, texts in by_spans.items():
                # No search holds a line break, so none matches across two texts.
                joined = "\n".join(texts)
                self._add_row(TEXTS, (file, trace_id, listed, joined), len(listed) + len(joined))
        for name, rows in self._rows.items():
            EXTRA_TABLES[name].insert(self._connection, rows, self._folder)
            rows.clear()
        self._readers, self._bytes = {}, 0

    def _add_maps(self, table: str, span: Span, attributes: dict[str, str], file: int) -> None:
        resource = _texts(span.resource)
        size = sum(50 * len(texts) + sum(map(len, texts.values())) for texts in (attributes, resource))
        self._add_row(table, (file, span.trace_id, span.span_id, span.start_ns, attributes, resource), size)
        self._bytes += size

    def _hold_texts(self, span: Span, file: int) -> None:
        readers = self._readers.setdefault((file, span.trace_id), {})
        self._bytes += 50
        for text in readable_texts(span):
            if text not in readers:
                readers[text] = []
                self._bytes += 100 + len(text)
            readers[text].append(span.span_id)
            self._bytes += 20

    def _add_row(self, table: str, row: tuple[Any, ...], size: int) -> None:
        self._rows[table].append(row)
        if size > _BYTES_PER_ROW:
            self._rows[table] += [row[:1]] * (size // _BYTES_PER_ROW)


@functools.lru_cache(maxsize=256)
def _content_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(is_content, keys))


def _texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {key: value if type(value) is str else as_text(value) for key, value in values.items()}
