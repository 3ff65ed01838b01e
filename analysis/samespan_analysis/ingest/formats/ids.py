"""Ids and times, checked and in one spelling."""

import base64
import hashlib
import re
from typing import Annotated

import msgspec

from samespan_analysis.base.times import LATEST_NS
from samespan_analysis.ingest.formats.errors import FormatError

Nanoseconds = Annotated[int, msgspec.Meta(ge=0, le=LATEST_NS)]
Microseconds = Annotated[int, msgspec.Meta(ge=0, le=LATEST_NS // 2000)]

_HEX = re.compile(r"[0-9a-fA-F]+")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_BASE64 = {32: re.compile(r"[A-Za-z0-9+/]{22}=="), 16: re.compile(r"[A-Za-z0-9+/]{11}=")}
_USUAL = re.compile(r"[0-9a-f]{32} [0-9a-f]{16} (?:(?!0{16})[0-9a-f]{16})?")


def span_ids(trace: str, span: str, parent: str) -> tuple[str, str, str | None]:
    if _USUAL.fullmatch(f"{trace} {span} {parent}"):
        return trace, span, parent or None
    parent = parent and _hex(parent, 16)
    return _hex(trace, 32), _hex(span, 16), parent if parent.strip("0") else None


def any_id(value: str | int, digits: int) -> str:
    """A hex id for a tool that takes any number or text as one. What does not fit is hashed."""
    text = f"{value:x}" if isinstance(value, int) else value.removeprefix("0x")
    if not text:
        raise FormatError("not valid trace data: an id is empty")
    if _UUID.fullmatch(text) and digits == 32:
        return text.replace("-", "").lower()
    if (len(text) <= digits and _HEX.fullmatch(text)) or _BASE64[digits].fullmatch(text):
        return _hex(text, digits)
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def any_parent_id(value: str | int | None) -> str | None:
    parent = any_id(value, 16) if value else ""
    return parent if parent.strip("0") else None


def _hex(text: str, digits: int) -> str:
    """Jaeger drops leading zeros, and protobuf's own JSON has base64 where OTLP has hex."""
    if len(text) <= digits and _HEX.fullmatch(text):
        return text.lower().zfill(digits)
    try:
        raw = base64.b64decode(text, altchars=b"-_", validate=True)
    except ValueError:
        raw = b""
    if len(raw) not in (8, digits // 2):
        raise FormatError(f"{text[:40]!r} is not a {'trace' if digits == 32 else 'span'} id")
    return raw.hex().zfill(digits)
