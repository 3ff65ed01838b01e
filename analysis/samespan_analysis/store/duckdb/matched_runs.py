"""The table `MATCHED`, which lasts for one connection, and the ids that are kept for the next."""

import threading

import msgspec

from samespan_analysis.model.source import Filter
from samespan_analysis.store.duckdb.database import DIALECT, Connection
from samespan_analysis.store.sql.matching import LISTED, MATCHED, Matching
from samespan_analysis.store.sql.tables import extras_in

_MAX_KEPT = 8


def extras_for(where: Filter) -> frozenset[str]:
    """The `EXTRAS` that the filter reads."""
    matching = Matching.of(where)
    return extras_in(matching.query(DIALECT)[0]) if matching else frozenset()


class MatchedRuns:
    def __init__(self) -> None:
        self._kept: dict[tuple[object, Matching], str] = {}
        self._lock = threading.Lock()

    def create_table(self, connection: Connection, where: Filter, revision: object = None) -> None:
        """`revision` changes whenever the rows do."""
        if (matching := Matching.of(where)) is None:
            return
        with self._lock:
            ids = self._kept.pop((revision, matching), None)
            ids = self._kept[revision, matching] = _find(connection, matching) if ids is None else ids
            if len(self._kept) > _MAX_KEPT:
                del self._kept[next(iter(self._kept))]
        connection.execute(
            f"CREATE TEMP TABLE {MATCHED} AS SELECT unnest(string_split($ids, ' ')) AS run_id", {"ids": ids}
        )


def _find(connection: Connection, matching: Matching) -> str:
    """The ids as one text, which DuckDB gives and takes far faster than a list."""
    if listed := matching.listed_names:
        connection.execute(
            f"""CREATE TEMP TABLE {LISTED} AS SELECT pair->>0 AS listed_name, (pair->>1)::BOOLEAN AS is_found
            FROM (SELECT unnest(from_json($names, '["JSON"]')) AS pair)""",
            {"names": msgspec.json.encode(listed).decode()},
        )
    sql, parameters = matching.query(DIALECT)
    return (
        connection.execute(f"SELECT string_agg(run_id, ' ') FROM ({sql})", parameters).fetchall()[0][0] or ""
    )
