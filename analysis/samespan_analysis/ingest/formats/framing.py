"""How a file's data is divided into pieces, each of which can be read or lost on its own."""

import codecs
import io
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats import node_console
from samespan_analysis.ingest.formats.compression import ZSTD_START, Stream, unpacked, unpacking
from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.ingest.formats.errors import (
    CutShortError,
    FormatError,
    NotTracesError,
    TooLargeError,
    bounded,
)
from samespan_analysis.model.scores import Batch

# Empty records, then a length below 144 MiB, then JSON, protobuf or zstd. No text starts with such a byte.
_RECORD_START = re.compile(rb"(?:\0{4})*+[\0-\x08]...(?:\{|\n|%b)" % ZSTD_START.pattern, re.DOTALL)
# Protobuf's tag of field 1 is a newline. That of field 2, which soon follows, is in no JSON.
_REQUEST_START = re.compile(rb"\n[^\x12]{0,4096}\x12")
_NOT_READ = {
    b"PK\x03\x04": "a zip archive; unpack it",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip or zstd",
    b"BZh": "compressed with bzip2; unpack it, or use gzip or zstd",
}


class Framing(NamedTuple):
    unit: str | None
    """What a message calls a piece, or `None` if the file is one."""
    read: Callable[[Stream], bytes]
    """The next piece, or nothing at the end."""
    parse: Callable[[bytes], Batch]


def framing_of(start: bytes) -> Framing:
    """The framing of the data that starts so. Raises `FormatError` for a kind of file that is not read."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise FormatError("the file is UTF-16; save it as UTF-8")
    for magic, kind in _NOT_READ.items():
        if start.startswith(magic):
            raise NotTracesError(f"the file is {kind}")
    if start.startswith(b"PAR1"):
        return _PARQUET
    if _RECORD_START.match(start):
        return _RECORDS
    return _REQUEST if _REQUEST_START.match(start) else LINES


def read_all(data: Stream) -> bytes:
    return bounded(data.read(limits.MAX_DOCUMENT_BYTES + 1))


def _read_lines(data: Stream) -> bytes:
    """One line or, if that is a lone bracket, the indented JSON value that it opens."""
    line = bounded(data.readline(limits.MAX_DOCUMENT_BYTES + 1))
    if line.endswith((b"{\n", b"{\r\n")) and line.removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in b"{[":
        # A console exporter prints a span right after a streamed answer, which ends no line.
        text = line[: line.rindex(b"{")]
        data.seek(data.tell() - len(line) + len(text))
        return text
    if len(line) > 16 or line.removeprefix(codecs.BOM_UTF8).rstrip() not in (b"{", b"["):
        return line
    value = bytearray(line)
    while (line := data.readline(limits.MAX_DOCUMENT_BYTES + 1))[:1].isspace():
        value += line
        if len(value) > limits.MAX_DOCUMENT_BYTES:
            raise TooLargeError
    if line.startswith((b"}", b"]")):
        value += line
    else:
        data.seek(data.tell() - len(line))
    return bounded(bytes(value))


def _read_record(data: Stream) -> bytes:
    """A length of four bytes and that many more, as the Collector's file exporter writes them."""
    prefix = data.read(4)
    if (size := int.from_bytes(prefix)) > limits.MAX_DOCUMENT_BYTES:
        raise TooLargeError
    return prefix + data.read(size)


def _read_parquet(data: Stream) -> bytes:
    from samespan_analysis.ingest.formats import parquet  # slow to import

    if not (isinstance(data, io.BufferedReader) and isinstance(data.raw, io.FileIO)):
        raise NotTracesError("the file is compressed or encrypted Parquet; unpack it")
    if data.tell():
        return b""
    data.seek(0, io.SEEK_END)
    return parquet.rows_as_json(os.path.abspath(data.name))


def _parse_lines(text: bytes) -> Batch:
    return parse_document(node_console.as_json(text))


def _parse_record(record: bytes) -> Batch:
    if len(record) < 4 + int.from_bytes(record[:4]):
        raise CutShortError
    with unpacking():
        request = read_all(unpacked(io.BufferedReader(io.BytesIO(record[4:]))))
    return parse_document(request) if request.startswith(b"{") else _parse_protobuf(request)


def _parse_protobuf(request: bytes) -> Batch:
    from samespan_analysis.ingest.formats import otlp_protobuf  # slow to import

    return otlp_protobuf.parse_request(request)


LINES = Framing("line", _read_lines, _parse_lines)
_RECORDS = Framing("record", _read_record, _parse_record)
_REQUEST = Framing(None, read_all, _parse_protobuf)
_PARQUET = Framing(None, _read_parquet, parse_document)
