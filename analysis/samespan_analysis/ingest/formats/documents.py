"""One piece of JSON text to spans, whichever tool wrote it."""

import re

import msgspec

from samespan_analysis.ingest.formats import jaeger, otlp
from samespan_analysis.ingest.formats.errors import FormatError, NotJsonError, NotTracesError, TooDeepError
from samespan_analysis.model.spans import Span

# Escapes are matched in order, so that an escaped backslash is not taken for the start of one.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_FAULT = re.compile(r"(?:JSON is malformed: )?(.*?)(?: \(byte (\d+)\))?", re.DOTALL)


class _Document(otlp.OtlpObject):
    resource_spans: list[otlp.ResourceSpans] | None = None
    batches: list[otlp.ResourceSpans] | None = None
    spans: list[jaeger.JaegerSpan] | None = None
    processes: dict[str, jaeger.Process] | None = None
    # Wrappers: Jaeger's download, its version 3 API, and Tempo's version 2 API.
    data: "list[_Document] | None" = None
    result: "_Document | None" = None
    trace: "_Document | None" = None
    # The Collector's file exporter may write other signals into the same file.
    resource_logs: msgspec.Raw = msgspec.Raw()
    resource_metrics: msgspec.Raw = msgspec.Raw()


# Not strict: OTLP writes 64-bit numbers as strings.
_decoder = msgspec.json.Decoder(_Document | list[_Document], strict=False)
_syntax = msgspec.json.Decoder(msgspec.Raw)
_TRACE_KEY = re.compile(rb'"(?:resourceSpans|batches|traceID)"')


def parse_document(text: bytes) -> list[Span]:
    """The spans of one JSON value, or of several in a row. Raises `FormatError`."""
    try:
        try:
            values = _decoder.decode_lines(text)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # A tool that cuts text by UTF-16 units can leave half of an emoji behind.
            text = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)
            values = _decoder.decode_lines(text)
        return [span for value in values for span in _spans_of(value)]
    except msgspec.ValidationError as error:
        raise (
            FormatError(f"not valid trace data: {error}") if _TRACE_KEY.search(text) else _other(text)
        ) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:  # older msgspec raises the second
        raise _not_json(error, text) from None
    except RecursionError:
        raise TooDeepError from None


def _spans_of(value: _Document | list[_Document]) -> list[Span]:
    if isinstance(value, list):
        return [span for document in value for span in _spans_of(document)]
    for batches in (value.resource_spans, value.batches):
        if batches is not None:
            return otlp.spans_of(batches)
    if value.spans is not None:
        return jaeger.spans_of(value.spans, value.processes or {})
    for wrapped in (value.data, value.result, value.trace):
        if wrapped is not None:
            return _spans_of(wrapped)
    if value.resource_logs or value.resource_metrics:
        return []
    raise NotTracesError


def _other(text: bytes) -> FormatError:
    try:
        _syntax.decode_lines(text)
    except msgspec.DecodeError as error:
        return _not_json(error, text)
    except RecursionError:
        return TooDeepError()
    return NotTracesError()


def _not_json(error: Exception, text: bytes) -> NotJsonError:
    if "truncated" in str(error):
        return NotJsonError("it ends too early", None)
    try:
        text.decode()
    except UnicodeDecodeError as fault:
        if fault.end < len(text):
            return NotJsonError("it is not UTF-8 text; save it as UTF-8", fault.start)
    match = _FAULT.fullmatch(str(error))
    assert match is not None
    position = int(match[2] or 0)
    excerpt = text[position : position + 12].decode(errors="replace")
    return NotJsonError(f"{match[1]} at {excerpt!r}", position)
