"""A quick look at the lines of our own files: the ids and times of their spans and scores."""

import codecs
import io
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from samespan_analysis.ingest.formats.compression import Stream
from samespan_analysis.ingest.formats.decryption import NO_IDENTITIES, Identities, KeyNeededError
from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.ingest.formats.errors import FormatError
from samespan_analysis.ingest.formats.files import decrypted
from samespan_analysis.ingest.formats.otlp_schema import OtlpObject
from samespan_analysis.model.scores import Batch
from samespan_core.export.encryption import Recipients

_LISTS = ({"resourceSpans", "resourceLogs"}, {"scopeSpans", "scopeLogs"}, {"spans", "logRecords"})


class StoredSpan(OtlpObject):
    trace_id: str
    span_id: str = ""
    start_time_unix_nano: int = 0
    end_time_unix_nano: int = 0


class _ScopeSpans(OtlpObject):
    spans: tuple[StoredSpan, ...] = ()


class _ResourceSpans(OtlpObject):
    scope_spans: tuple[_ScopeSpans, ...] = ()


class StoredScore(OtlpObject):
    trace_id: str = ""
    span_id: str = ""
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0
    attributes: msgspec.Raw = msgspec.field(default_factory=msgspec.Raw)

    @property
    def time_ns(self) -> int:
        return self.time_unix_nano or self.observed_time_unix_nano

    @property
    def fingerprint(self) -> int:
        """The same for a score that was sent twice."""
        return hash((self.trace_id, self.span_id, self.time_ns, bytes(self.attributes)))


class _ScopeLogs(OtlpObject):
    log_records: tuple[StoredScore, ...] = ()


class _ResourceLogs(OtlpObject):
    scope_logs: tuple[_ScopeLogs, ...] = ()


class StoredLine(OtlpObject):
    """As much of a line as tells apart, and dates, its spans and scores."""

    resource_spans: tuple[_ResourceSpans, ...] = ()
    resource_logs: tuple[_ResourceLogs, ...] = ()

    def spans(self) -> list[StoredSpan]:
        return [span for one in self.resource_spans for scope in one.scope_spans for span in scope.spans]

    def scores(self) -> list[StoredScore]:
        return [
            score for one in self.resource_logs for scope in one.scope_logs for score in scope.log_records
        ]


_decoder = msgspec.json.Decoder(StoredLine, strict=False)


def lines_of(file: Stream, most_bytes: int = -1) -> Iterator[bytes]:
    """It stops at a line that is being written, whose rest would look like a damaged line."""
    while line := file.readline(most_bytes):
        yield line
        if not line.endswith(b"\n") and len(line) != most_bytes:
            return


def read_lines(path: Path, identities: Identities | None) -> Iterator[tuple[bytes, StoredLine | None]]:
    """Each line with what it holds, or with `None` if it is damaged. An encrypted file's keys are left out.

    A file that is damaged as a whole counts as one damaged line. So does an encrypted one, with no newline,
    if `identities` is `None`.
    """
    with path.open("rb") as raw:
        assert isinstance(raw, io.BufferedReader)
        try:
            file = decrypted(raw, str(path), identities or NO_IDENTITIES)
        except FormatError:
            yield b"?\n", None
            return
        except KeyNeededError:
            if identities is not None:
                raise
            yield b"?", None
            return
        for number, line in enumerate(lines_of(file)):
            if number or file is raw or not Recipients.listed_in(line):
                yield line, stored_in(line)


def without(line: bytes, goes: Callable[[StoredSpan | StoredScore], bool]) -> bytes:
    """The line without the spans and scores that go, and the resources and scopes that are left empty."""

    # The values that stay are copied byte for byte.
    def filtered(text: msgspec.Raw, key: str, depth: int) -> msgspec.Raw | None:
        if depth == len(_LISTS):
            kind: type[StoredSpan | StoredScore] = StoredSpan if key == "spans" else StoredScore
            return None if goes(msgspec.json.decode(text, type=kind, strict=False)) else text
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        kept = {
            key: [
                rest
                for item in msgspec.json.decode(fields[key], type=list[msgspec.Raw])
                if (rest := filtered(item, key, depth + 1)) is not None
            ]
            for key in fields.keys() & _LISTS[depth]
        }
        return msgspec.Raw(msgspec.json.encode({**fields, **kept})) if any(kept.values()) else None

    return bytes(filtered(msgspec.Raw(line.removeprefix(codecs.BOM_UTF8)), "", 0) or b"") + b"\n"


def stored_in(line: bytes) -> StoredLine | None:
    try:
        return _decoder.decode(line.removeprefix(codecs.BOM_UTF8).strip() or b"{}")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def batch_in(line: bytes) -> Batch | None:
    """The line as the other commands read it, or `None` if it is damaged."""
    try:
        return parse_document(line)
    except FormatError:
        return None


def is_half_written(line: bytes) -> bool:
    """Whether it is a file's last line, as a writer leaves it that is killed."""
    is_open = line.startswith(b'{"resource') and not line.endswith(b"\n")
    return is_open and stored_in(line) is None and batch_in(line) is None
