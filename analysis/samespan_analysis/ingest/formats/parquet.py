"""A Parquet file's rows as JSON Lines, which the reader of the tool that saved them takes from there."""

import glob

import duckdb

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.ingest.formats.errors import FormatError, NotTracesError, TooLargeError

_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}
_ROWS = "SELECT to_json(one) FROM read_parquet($path, hive_partitioning = false) AS one"


def rows_as_json(path: str) -> bytes:
    lines = bytearray()
    try:
        with duckdb.connect(config=_OFFLINE) as connection:
            connection.execute(_ROWS, {"path": glob.escape(path)})
            while row := connection.fetchone():
                if not lines:
                    parse_document(row[0].encode())  # a table of another kind is not read to its end
                lines += row[0].encode() + b"\n"
                if len(lines) > limits.MAX_DOCUMENT_BYTES:
                    raise TooLargeError
    except NotTracesError:
        raise NotTracesError("this is Parquet, but in no trace format that samespan reads") from None
    except duckdb.Error:
        raise FormatError("not valid Parquet") from None
    return bytes(lines)
