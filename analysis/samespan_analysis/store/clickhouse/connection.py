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

_FORM = "clickhouse://USER:PASSWORD@HOST:PORT/DATABASE?table=TABLE"
_PARAMETER = re.compile(r"\$(\w+)")
_TYPES: dict[type, str] = {str: "String", int: "Int64", list: "Array(String)"}
# Without it, a join that finds no partner gives 0 where DuckDB gives NULL.
_SETTINGS = {"join_use_nulls": 1}


class Connection:
    def __init__(self, client: Client, table: str) -> None:
        self._client = client
        self._table = table

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Sequence[Sequence[Any]]:
        """`$table` is the table of spans, and any other `$name` is a parameter. The server binds them all."""
        with _one_line():
            return self._client.query(*self._bind(sql, parameters), settings=_SETTINGS).result_rows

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
        known = {**(parameters or {}), "table": self._table}
        used = {name: known[name] for name in _PARAMETER.findall(sql)}
        types = {name: _TYPES[type(value)] for name, value in used.items()} | {"table": "Identifier"}
        return _PARAMETER.sub(lambda match: f"{{{match[1]}:{types[match[1]]}}}", sql), used


def connect(address: str) -> Connection:
    # No message quotes the address, because it may hold a password.
    try:
        parts = urlsplit(address)
        host, port, options = parts.hostname, parts.port, dict(parse_qsl(parts.query))
    except ValueError:
        host = None
    if not host or options.keys() - {"table"} or parts.fragment or "@" in parts.path:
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
    return Connection(client, options.get("table", "otel_traces"))


@contextmanager
def _one_line() -> Iterator[None]:
    try:
        yield
    except ClickHouseError as error:
        raise UserError(f"ClickHouse: {' '.join(str(error).split())[:400]}") from None
