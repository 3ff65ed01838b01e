"""Reads one trace file, which is JSON Lines or one JSON document, plain or gzip. It never writes."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from samespan_analysis.base import limits
from samespan_analysis.base.errors import TraceFileError
from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.ingest.formats.errors import FormatError, NotJsonError, NotTracesError
from samespan_analysis.model.spans import Span

WHOLE_FILE = -1
"""In place of a line's offset."""


class ForeignFileError(TraceFileError):
    """The file is JSON of another kind."""


@dataclass
class Position:
    """How far a file has been read."""

    offset: int = 0
    line: int = 1
    appendable: bool = True
    """Whether reading can go on from here once the file has grown."""
    half_written: bool = False
    """Whether reading stopped before a last line that is not complete."""


class TraceFile:
    def __init__(self, raw: io.BufferedReader, label: str) -> None:
        self._raw = raw
        self._label = label
        self._packed = raw.peek(2).startswith(b"\x1f\x8b")
        self._text: io.BufferedIOBase = gzip.GzipFile(fileobj=raw) if self._packed else raw

    @property
    def bytes_read(self) -> int:
        return self._raw.tell()

    def pieces(self, position: Position) -> Iterator[tuple[int, list[Span]]]:
        """The offset and the spans of each line from `position` on, which moves along."""
        position.appendable, position.half_written = not self._packed, False
        self._text.seek(position.offset)
        first = position.offset == 0
        while line := self._line(position.line):
            content = line.removeprefix(codecs.BOM_UTF8).strip()
            try:
                spans = parse_document(content)
            except FormatError as error:
                if not isinstance(error, NotJsonError):
                    raise self._refusal(error, position.line, first) from None
                following = self._next_text(position.line)
                if not following and _cut_short(content, error):
                    position.half_written = True
                    return
                if not first or not following or _is_whole(following):
                    raise self._refusal(error, position.line, first) from None
                position.appendable = False
                yield WHOLE_FILE, self.piece(WHOLE_FILE)
                return
            yield position.offset, spans
            first = first and not content
            position.offset += len(line)
            position.line += line.endswith(b"\n")
        # What follows blank lines may yet turn out to be a whole document.
        if first:
            position.offset, position.line = 0, 1

    def piece(self, offset: int) -> list[Span]:
        """The spans of one line, or of the whole file."""
        self._text.seek(max(offset, 0))
        read = self._text.read if offset == WHOLE_FILE else self._text.readline
        text = self._bounded(read(limits.MAX_DOCUMENT_BYTES + 1), "the JSON document")
        text = text.removeprefix(codecs.BOM_UTF8)
        try:
            return parse_document(text)
        except NotJsonError as error:
            raise self._refusal(error, text.count(b"\n", 0, error.position) + 1, False) from None
        except FormatError as error:
            raise self._refusal(error, None, True) from None

    def _line(self, number: int) -> bytes:
        line = self._text.readline(limits.MAX_DOCUMENT_BYTES + 1)
        if number == 1 and line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise TraceFileError(f"{self._label}: the file is UTF-16; save it as UTF-8")
        return self._bounded(line, f"line {number}")

    def _next_text(self, number: int) -> bytes:
        while (line := self._line(number := number + 1)).isspace():
            pass
        return line

    def _bounded(self, text: bytes, what: str) -> bytes:
        if len(text) > limits.MAX_DOCUMENT_BYTES:
            raise TraceFileError(
                f"{self._label}: {what} is larger than the limit of {limits.MAX_DOCUMENT_BYTES // 2**20} MiB;"
                " split it, or write JSON Lines with fewer spans on each line"
            )
        return text

    def _refusal(self, error: FormatError, line: int | None, first: bool) -> TraceFileError:
        kind = ForeignFileError if first and isinstance(error, NotTracesError) else TraceFileError
        return kind(f"{self._label}{f', line {line}' if line else ''}: {error}")


@contextmanager
def open_trace_file(path: Path, label: str) -> Iterator[TraceFile]:
    with path.open("rb", buffering=2**20) as raw:
        assert isinstance(raw, io.BufferedReader)
        try:
            yield TraceFile(raw, label)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise TraceFileError(f"{label}: the gzip data is damaged or cut short ({error})") from None


def _cut_short(text: bytes, error: NotJsonError) -> bool:
    """A cut inside a number or an escape is reported as a fault in the last few bytes."""
    if text.endswith(bytes(4)):  # after a power cut, what never reached the disk reads as zeros
        return text.startswith((b"{", b"\0"))
    at_end = error.position is None or (error.position >= len(text) - 6 and not text.endswith((b"}", b"]")))
    return at_end and text.startswith((b"{", b"["))


def _is_whole(line: bytes) -> bool:
    """Whether this is a line of JSON Lines, and not one from the middle of a document."""
    try:
        return line.startswith(b"{") and bool(parse_document(line))
    except FormatError:
        return False
