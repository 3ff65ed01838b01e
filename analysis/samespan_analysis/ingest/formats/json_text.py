"""JSON as tools really write it, and what is wrong with text that is none."""

import re

import msgspec

from samespan_analysis.ingest.formats.errors import NotJsonError

# Escapes are matched in order, so that an escaped backslash is not taken for the start of one.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_NO_NUMBER = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)')
_FAULT = re.compile(r"(?:JSON is malformed: )?(.*?)(?: \(byte (\d+)\))?", re.DOTALL)
_values = msgspec.json.Decoder(msgspec.Raw)


def split_values(text: bytes) -> list[msgspec.Raw]:
    """The JSON values that stand in a row in the text. Raises `NotJsonError`."""
    try:
        return _values.decode_lines(text)
    except msgspec.DecodeError:
        # A tool that cuts text by UTF-16 units can leave half of an emoji behind.
        text = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], text)
    if b"NaN" in text or b"Infinity" in text:  # Python's json writes these
        text = _NO_NUMBER.sub(lambda token: b"null" if token[1] else token[0], text)
    try:
        return _values.decode_lines(text)
    except msgspec.DecodeError as error:
        raise not_json(error, text) from None


def not_json(error: Exception, text: bytes) -> NotJsonError:
    text = text.rstrip()
    match = _FAULT.fullmatch(str(error))
    assert match is not None
    reason, position = match[1], int(match[2] or 0)
    if "truncated" in reason or position >= len(text):
        reason, position = "it ends too early", len(text)
    else:
        try:
            text.decode()
        except UnicodeDecodeError as fault:
            if fault.end < len(text):
                reason, position = "it is not UTF-8 text; save it as UTF-8", fault.start
        column = position - text.rfind(b"\n", 0, position)
        reason += f" (column {column})"
    return NotJsonError(reason, text.count(b"\n", 0, position) + 1, cut_short=_is_cut_short(text, position))


def _is_cut_short(text: bytes, position: int) -> bool:
    """A cut inside a number or an escape is reported as a fault in the last few bytes."""
    if text.endswith(bytes(4)):  # after a power cut, what never reached the disk reads as zeros
        return text.startswith((b"{", b"\0"))
    at_end = position >= len(text) or (position >= len(text) - 6 and not text.endswith((b"}", b"]")))
    return at_end and text.lstrip().startswith((b"{", b"["))
