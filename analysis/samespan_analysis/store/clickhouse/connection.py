"""The connection to ClickHouse: its address, bound parameters, and errors as one line."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ClickHouseError

from samespan_analysis.base.errors import UserError
from samespan_analysis.store.clickhouse.attributes import with_maps

_FORM = "clickhouse://USER:PASSWORD@HOST:PORT/DATABASE?table=TABLE&logs=TABLE"
_PARAMETER = re.compile(r"\$(\w+)")
_TABLE = re.compile(r"\$(table|named_table|logs)\b")
_TYPES: dict[type, str] = {str: "String", int: "Int64", float: "Float64", list: "Array(String)"}
_NO_TABLE = re.compile(r"(?i)\bcode: (60|497)\b")  # unknown, or not granted
_SETTINGS = {
    # Without it, a join that finds no partner gives 0 where DuckDB gives NULL.
    "join_use_nulls": 1,
    # With lazy evaluation, a sum of input tokens under other tools' names takes six times as long.
    "short_circuit_function_evaluation": "disable",
}


class Connection:
    def __init__(self, client: Client, table: str, logs: str | None = None) -> None:
        self._client = client
        self.tables = {"table": table, "logs": logs or "otel_logs"}
        self._needs_logs = logs is not None
        self._types: dict[str, dict[str, str]] = {}

    def has_logs(self) -> bool:
        """Whether `$logs` can be read now. It is an error if it cannot, and the address names it."""
        try:
            self.query("SELECT 1 FROM $logs LIMIT 0")
        except UserError as error:
            if self._needs_logs or not _NO_TABLE.search(str(error)):
                raise
            return False
        return True

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Sequence[Sequence[Any]]:
        """`$table` is the table of spans and `$logs` that of logs, both with attributes as maps.

        `$named_table` is `$table`, but may have only the attributes that fields are made of. Any other
        `$name` is a parameter. The server binds them all.
        """
        with _one_line():
            return self._client.query(*self._bind(sql, parameters), settings=_SETTINGS).result_rows

    def blocks(self, sql: str, parameters: Mapping[str, Any]) -> Iterator[Sequence[Sequence[Any]]]:
        """The rows of a query as they arrive. Read them all before the next query."""
        bound = self._bind(sql, parameters)
        with _one_line(), self._client.query_row_block_stream(*bound, settings=_SETTINGS) as stream:
            yield from stream

    def command(self, sql: str, parameters: Mapping[str, Any] | None = None) -> None:
        with _one_line():
            self._client.command(*self._bind(sql, parameters), settings=_SETTINGS)

    def insert(self, table: str, columns: Mapping[str, str], rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with _one_line():
                self._client.insert(table, rows, list(columns), column_type_names=list(columns.values()))

    def close(self) -> None:
        self._client.close()

    def _bind(self, sql: str, parameters: Mapping[str, Any] | None) -> tuple[str, dict[str, Any]]:
        sql = _TABLE.sub(lambda match: self._readable(match[1]), sql)
        known = {**(parameters or {}), **self.tables}
        used = {name: known[name] for name in _PARAMETER.findall(sql)}
        types = {name: _TYPES[type(value)] for name, value in used.items()} | dict.fromkeys(
            self.tables, "Identifier"
        )
        return _PARAMETER.sub(lambda match: f"{{{match[1]}:{types[match[1]]}}}", sql), used

    def _readable(self, name: str) -> str:
        table = name.removeprefix("named_")
        if table not in self._types:
            columns = self._client.query("DESCRIBE TABLE {name:Identifier}", {"name": self.tables[table]})
            self._types[table] = {row[0]: row[1] for row in columns.result_rows}
        return with_maps(f"${table}", self._types[table], named_only=name != table)


def connect(address: str) -> Connection:
    # No message quotes the address, because it may hold a password.
    try:
        parts = urlsplit(address)
        host, port, options = parts.hostname, parts.port, dict(parse_qsl(parts.query))
    except ValueError:
        host = None
    if not host or options.keys() - {"table", "logs"} or parts.fragment or "@" in parts.path:
        raise UserError(f"a ClickHouse address is written {_FORM}, with special characters percent-encoded")
    secure = parts.scheme == "clickhouses"
    # The client would also log each failure, and Python prints log records that have no handler.
    logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())
    with _one_line():
        client = clickhouse_connect.get_client(
            interface="https" if secure else "http",
            host=f"[{host}]" if ":" in host else host,
            port=port or (8443 if secure else 8123),
            username=unquote(parts.username or "default"),
            password=unquote(parts.password or "") or os.environ.get("SAMESPAN_CLICKHOUSE_PASSWORD", ""),
            database=unquote(parts.path.strip("/")) or None,
            autogenerate_session_id=True,
        )
    return Connection(client, options.get("table", "otel_traces"), options.get("logs"))


@contextmanager
def _one_line() -> Iterator[None]:
    try:
        yield
    except ClickHouseError as error:
        raise UserError(f"ClickHouse: {' '.join(str(error).split())[:400]}") from None
