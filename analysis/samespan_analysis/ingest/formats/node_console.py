"""What the console exporter of OpenTelemetry's JavaScript SDK prints: objects in Node's notation."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from samespan_analysis.ingest.formats import flat
from samespan_analysis.model.scores import Batch

_KINDS = {1: "SERVER", 4: "CONSUMER"}
_KEYS = frozenset({"traceId", "id", "timestamp", "duration", "attributes"})
_START = re.compile(rb"(?:\xef\xbb\xbf)?\{[ \t\r]*\n  (?:resource|traceId): ")
# Node takes whichever quote the text lacks.
_STRING = re.compile(rb"""'(?:[^'\\\n]++|\\.)*+'?|"(?:[^"\\\n]++|\\.)*+"?|`(?:[^`\\\n]++|\\.)*+`?""")
_TOKEN = re.compile(
    rb"""(?P<strings>(?:%b)(?:\ \+\s+(?:%b))*+)(?P<cut>\.{3}\ \d+\ more\ characters?)?
    | \b(?P<key>\w++)(?=:\ )
    | (?P<arrow>\ =>)
    | \b[A-Z]\w*+(?:\(\d+\))?\ (?=[{[]) | \[Object:\ null\ prototype\]\  | ,\s+\.{3}\ \d+\ more\ items?
    | (?P<unknown>undefined | \[[A-Z]\w*\])"""
    % (_STRING.pattern, _STRING.pattern),
    re.VERBOSE,
)
_ESCAPE = re.compile(rb'\\.|"')
_JSON_ESCAPES = {rb"\x": rb"\u00", rb"\'": b"'", b'"': rb"\""}


def as_json(text: bytes) -> bytes:
    """The JSON for an object that the exporter printed. Any other text is given back as it is."""
    return _TOKEN.sub(_json_token, text) if _START.match(text) else text


def recognizes(fields: Mapping[str, msgspec.Raw]) -> bool:
    return fields.keys() >= _KEYS


def read(objects: Sequence[msgspec.Raw]) -> Batch:
    return Batch([flat.span_of(_flat(msgspec.json.decode(text))) for text in objects])


def _flat(fields: dict[str, Any]) -> dict[str, Any]:
    kind = _KINDS.get(msgspec.convert(fields.get("kind", 0), int))
    return fields | {"start": fields["timestamp"], "duration_us": fields["duration"], "kind": kind}


def _json_token(token: re.Match[bytes]) -> bytes:
    """Names of classes and counts of further items are dropped. A text keeps its note of a cut."""
    if token["strings"]:
        text = b"".join(string[1:-1] for string in _STRING.findall(token["strings"])) + (token["cut"] or b"")
        return b'"%b"' % _ESCAPE.sub(lambda escape: _JSON_ESCAPES.get(escape[0], escape[0]), text)
    if token["key"]:
        return b'"%b"' % token["key"]
    return b":" if token["arrow"] else b"null" if token["unknown"] else b""
