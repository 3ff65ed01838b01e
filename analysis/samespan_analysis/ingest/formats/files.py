"""Reads one trace file, piece by piece, and notes the pieces that are damaged. It never writes."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from samespan_analysis.base.errors import TraceFileError
from samespan_analysis.ingest.formats.compression import Stream, unpacked, unpacking
from samespan_analysis.ingest.formats.decryption import NO_IDENTITIES, Identities, is_encrypted
from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.ingest.formats.errors import FormatError, NotJsonError, NotTracesError
from samespan_analysis.ingest.formats.framing import LINES, Framing, framing_of, read_all
from samespan_analysis.model.scores import Batch

WHOLE_FILE = -1
"""In place of a piece's offset: the file is JSON that cannot be read in pieces."""
MAX_FAULTS_NAMED = 10
MAX_FAULTS_BEFORE_DATA = 1000
# Valid in many formats, and so no sign of a trace file.
_EMPTY = (b"", b"{}", b"[]")
_CSV_HEADER = re.compile(rb'(?:[-\w "./()]*+[,;\t]){3}')


class UnreadableFileError(TraceFileError):
    """No part of the file can be read."""

    def __init__(self, label: str, where: str, cause: FormatError) -> None:
        super().__init__(f"{label}{where}: {cause}")
        self.where, self.reason = where, str(cause)
        self.foreign = isinstance(cause, NotTracesError)
        """Whether it is sound data of another kind."""


@dataclass
class Position:
    """How far a file has been read, and what was lost. A fault is text to follow the file's name."""

    offset: int = 0
    line: int = 1
    """Or the record's number."""
    appendable: bool = True
    """Whether reading can go on from here once the file has grown."""
    has_data: bool = False
    faults: list[str] = field(default_factory=list)
    """The first few damaged pieces."""
    more_faults: int = 0
    last_fault: str | None = None
    """Why reading stopped before the end."""
    cut_at: int | None = None
    """The file's size, if `last_fault` is only that it ended too early."""

    def damage(self, label: str) -> list[str]:
        more = [f": skipped {self.more_faults:,} more that are damaged"] if self.more_faults else []
        return [label + fault for fault in (*self.faults, *more, self.last_fault) if fault]


class TraceFile:
    def __init__(self, raw: io.BufferedReader, label: str, identities: Identities = NO_IDENTITIES) -> None:
        self._raw = raw
        self._label = label
        self._size = raw.seek(0, io.SEEK_END)
        raw.seek(0)
        try:
            with unpacking():
                self._data = unpacked(raw)
                # Also what was compressed or encrypted afterwards: to skip it would make totals wrong.
                while is_encrypted(self._data.peek(64)[:64]):
                    self._data = unpacked(_plain_text(self._data, label, identities))
        except FormatError as error:
            raise UnreadableFileError(label, "", error) from None
        self.packed = self._data is not raw
        """Whether it is compressed or encrypted, so that going back to an earlier place unpacks it again."""

    @property
    def bytes_read(self) -> int:
        return self._raw.tell()

    def pieces(self, position: Position) -> Iterator[tuple[int, Batch]]:
        """The place and the batch of each sound piece from `position` on, which moves along.

        Raises `UnreadableFileError` if the file has faults and no data.
        """
        position.appendable, position.last_fault, position.cut_at = not self.packed, None, None
        try:
            with unpacking():
                yield from self._pieces(self._framing, position)
        except FormatError as error:
            if not position.has_data:
                raise UnreadableFileError(self._label, "", error) from None
            where = _where(self._framing, position.line)
            position.appendable, position.last_fault = False, f"{where}: skipped the rest: {error}"
            position.cut_at = self.bytes_read if error.cut_short else None

    def piece(self, place: int) -> Batch:
        """The batch that `pieces` gave with this place."""
        try:
            with unpacking():
                if place == WHOLE_FILE:
                    return self._whole()
                framing = self._framing
                self._data.seek(place)
                return framing.parse(framing.read(self._data))
        except FormatError as error:
            raise TraceFileError(f"{self._label}: {error}") from None

    @cached_property
    def _framing(self) -> Framing:
        self._data.seek(0)
        return framing_of(self._data.peek(8192)[:8192])

    def _pieces(self, framing: Framing, position: Position) -> Iterator[tuple[int, Batch]]:
        data, refusal = self._data, None
        position.appendable &= framing.unit is not None
        data.seek(position.offset)
        while piece := framing.read(data):
            try:
                batch = framing.parse(piece)
            except FormatError as error:
                if error.cut_short and framing.unit and self._is_last(framing, piece, position):
                    where = _where(framing, position.line)
                    position.last_fault = f"{where}: skipped a half-written last {framing.unit}"
                    position.cut_at = self.bytes_read
                    break
                if not position.has_data and refusal is None:
                    outcome = self._whole_or_refusal(framing, piece, error, position)
                    if isinstance(outcome, Batch):
                        position.appendable, position.has_data = False, True
                        yield WHOLE_FILE, outcome
                        return
                    refusal = outcome
                _note_fault(framing, error, position)
                if refusal and not position.has_data and position.more_faults >= MAX_FAULTS_BEFORE_DATA:
                    break
            else:
                position.has_data = position.has_data or _text(piece) not in _EMPTY
                yield position.offset, batch
            position.offset += len(piece)
            position.line += _length(framing, piece)
        if not position.has_data:
            if refusal:
                raise refusal
            # What follows may yet turn out to be a whole document.
            position.offset, position.line = 0, 1

    def _is_last(self, framing: Framing, piece: bytes, position: Position) -> bool:
        """Whether a writer may still be at this piece. A lone indented document is taken to be finished."""
        # It may have written the rest since the piece was read.
        at_end = (not self.packed and self.bytes_read >= self._size) or not self._data.peek(1)
        if framing is LINES and (lines := piece.count(b"\n")):
            return position.has_data and lines > piece.endswith(b"\n") and at_end
        return at_end

    def _whole_or_refusal(
        self, framing: Framing, piece: bytes, error: FormatError, position: Position
    ) -> Batch | UnreadableFileError:
        """After a first piece that failed: the file as one document, or the error in case no data follows."""
        line = position.line + error.line - 1
        if framing is LINES and _CSV_HEADER.match(_text(piece)):
            error = NotTracesError("the file is CSV; export JSON or JSON Lines instead")
        elif framing is LINES and isinstance(error, NotJsonError) and _text(piece).startswith((b"{", b"[")):
            try:
                return self._whole()
            except FormatError as fault:
                error, line = fault, fault.line
                self._data.seek(position.offset + len(piece))
        return UnreadableFileError(self._label, _where(framing, line), error)

    def _whole(self) -> Batch:
        self._data.seek(0)
        return parse_document(read_all(self._data))


@contextmanager
def open_trace_file(path: Path, label: str, identities: Identities = NO_IDENTITIES) -> Iterator[TraceFile]:
    with path.open("rb", buffering=2**20) as raw:
        assert isinstance(raw, io.BufferedReader)
        yield TraceFile(raw, label, identities)


def decrypted(raw: io.BufferedReader, label: str, identities: Identities) -> io.BufferedReader:
    """The file's plain text. That is `raw` itself unless it is encrypted."""
    return _plain_text(raw, label, identities) if is_encrypted(raw.peek(64)[:64]) else raw


def _plain_text(data: Stream, label: str, identities: Identities) -> io.BufferedReader:
    return io.BufferedReader(io.BytesIO(identities.decrypt(data, label)), 2**16)


def _note_fault(framing: Framing, error: FormatError, position: Position) -> None:
    if len(position.faults) < MAX_FAULTS_NAMED:
        position.faults.append(f"{_where(framing, position.line + error.line - 1)}: skipped: {error}")
    else:
        position.more_faults += 1


def _length(framing: Framing, piece: bytes) -> int:
    """In lines or records. A long line is not searched for newlines."""
    if framing is not LINES:
        return 1
    return piece.count(b"\n") if b"\n" in piece[:16] else piece.endswith(b"\n")


def _where(framing: Framing, number: int) -> str:
    return f", {framing.unit} {number}" if framing.unit else ""


def _text(piece: bytes) -> bytes:
    return piece.removeprefix(codecs.BOM_UTF8).strip()
