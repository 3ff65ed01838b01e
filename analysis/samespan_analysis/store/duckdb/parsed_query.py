"""What a user's query does, from DuckDB's own parse of it."""

import re

import duckdb

from samespan_analysis.base.errors import UserError
from samespan_analysis.store.duckdb.database import Connection

# Some table functions change settings or write logs, which DuckDB counts as reading.
_TABLE_FUNCTIONS = {"unnest", "range", "generate_series", "json_each", "json_tree"}
# A WITH clause may also hold INSERT, UPDATE, DELETE or COPY, and the whole still counts as a SELECT.
_READING_CLAUSES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
_ONLY_SELECT = "sql runs exactly one SELECT query, and changes nothing"
# The ALL of ORDER BY is parsed as a star, but takes no further column.
_ORDER_KEY = re.compile(r"\.orders\[\d+\]\.expression\.class$")
_PARTS = """SELECT fullkey, lower(atom ->> '$') FROM json_tree(json_serialize_sql($query::VARCHAR))
    WHERE type = 'VARCHAR'"""


class ParsedQuery:
    """One query that only reads tables. Any other raises `UserError`."""

    def __init__(self, connection: Connection, query: str) -> None:
        statements = connection.extract_statements(query)
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            raise UserError(_ONLY_SELECT)
        self.text: str = statements[0].query
        self._parts: dict[str, str] = dict(connection.execute(_PARTS, {"query": self.text}).fetchall())
        """Each text in the syntax tree, in lower case, by its path."""
        clauses = {name.upper() for name in self._texts(".query_node.type")}
        if "$.error_message" in self._parts or clauses - _READING_CLAUSES:
            raise UserError(_ONLY_SELECT)
        if refused := self._texts(".function.function_name") - _TABLE_FUNCTIONS:
            raise UserError(f"sql reads only its own tables, so it cannot call {min(refused)}()")
        self.tables = self._texts(".table_name")

    def may_read(self, *columns: str) -> bool:
        """Whether it names one of these columns, or takes columns without naming them."""
        names = self._items(".column_names", last=True)
        table_names = self.tables | {
            self._parts.get(f"{path.removesuffix('.table_name')}.alias")
            for path in self._parts
            if path.endswith(".table_name")
        }
        classes = {
            text
            for path, text in self._parts.items()
            if path.endswith(".class") and not _ORDER_KEY.search(path)
        }
        return bool(
            self._items(".column_names").intersection(columns)
            or names & table_names  # a whole row as one value
            or classes & {"star", "positional_reference"}
            or self._items(".column_name_alias")
        )

    def _texts(self, key: str) -> set[str]:
        return {text for path, text in self._parts.items() if path.endswith(key)}

    def _items(self, key: str, *, last: bool = False) -> set[str]:
        """The items of all lists under `key`, or the last item of each."""
        lists: dict[str, list[str]] = {}
        for path, text in self._parts.items():
            if path.endswith("]") and (owner := path.rpartition("[")[0]).endswith(key):
                lists.setdefault(owner, []).append(text)
        return {text for items in lists.values() for text in (items[-1:] if last else items)}
