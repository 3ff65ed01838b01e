"""Finds inline media: data URLs, and base64 or bytes that a signature or a key shows to be a file.

Media cannot be redacted, so one that is larger than `max_blob_bytes` is replaced by a marker.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from samespan_core.content.redaction.folding import Hit, shape_table

BLOB_MARKER = "[REDACTED:blob]"

_BASE64_SHAPE = shape_table("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/_-\\", "a")
# The shortest line of wrapped base64. A shorter run counts only in a data URL or under a mapping's key.
_MIN_BASE64_LENGTH = 60
_SHORTEST_RUN = b"a" * _MIN_BASE64_LENGTH
_CHARACTER = r"[A-Za-z0-9+/_-]"
_BASE64 = re.compile(
    rf"""(?: (?:{_CHARACTER}{{76}}|{_CHARACTER}{{64}}|{_CHARACTER}{{60}})
             (?:\r?\n|(?:\\{{1,4}}r)?\\{{1,4}}n) (?={_CHARACTER}) )*+
         (?: {_CHARACTER}++ | \\{{1,4}}/ | %2[BFbf] )*+ (?:=|%3[Dd]){{0,2}}""",
    re.VERBOSE,
)
_NOT_BASE64 = re.compile(r"\\+[rn]?|[\r\n=]|%3[Dd]|%2(?=[BFbf])")
_DATA_URL = re.compile(
    r"""data:(?<![A-Za-z0-9]data:) (?:[\w.+-]{1,40}\\{0,4}/[\w.+-]{1,100}|(?=;))
        (?:;[^,;\n"<>]{1,400}+){0,4}+ ,""",
    re.ASCII | re.VERBOSE,
)
_URL_TEXT = re.compile(r"""<svg(?s:.*?)(?:</svg>|\Z)|(?:[^\s"'<>)\\]|\\{1,4}/)*+""")
# How PNG, JPEG, GIF, WebP and WAV, TIFF, PDF, MP3, Ogg, FLAC, WebM, ZIP (Office), MP4 and HEIC begin.
_SIGNATURE = re.compile(
    r"iVBORw0KGg|\\{0,4}[/_]9j\\{0,4}[/_]|R0lGOD[dl]|UklGR|SUkqA|TU0AK|JVBERi0|SUQz[A-D]|T2dnUw"
    r"|ZkxhQ|GkXfo|UEsDB|AAAA[A-Za-z0-9][GWm2]Z0eX"
)
_BYTES_LITERAL = re.compile(
    r"""b(?:(?<=[^\w]b)|(?<=^b))(["'])
        (?: (?<=bytes['"]:[ ]b.)
          | (?=\\{1,4}x89PNG|\\{1,4}xff\\{1,4}xd8|GIF8[79]a|RIFF|%PDF-|ID3\\|OggS|fLaC) )""",
    re.VERBOSE,
)
_BYTES_BODY = re.compile(r"""(?:[^'"\\\n]++|\\++['"]?|(?<![\\])['"](?![,)}\]\s]|\Z))*+""")

# Keys that hold media by their very name, and keys that do when a neighbour gives a media type.
_MEDIA_KEY = r"(?:base64|b64)(?:_?(?:json|data|string|image))?|blob|bytes|file_?data|images?|audio|screenshot"
_ANY_KEY = rf"(?:(?P<media>{_MEDIA_KEY})|(?<![a-z_])(?:data|content|result))"
_KEY = re.compile(_ANY_KEY + r"\Z")
_QUOTE = r"""(?:\\{0,7}["'])"""
# Ollama wraps each member of `images` in an object with one field.
_VALUE_START = rf"\s{{0,40}}(?:\{{\s{{0,40}}{_QUOTE}value{_QUOTE}: ?|Image\(value=)?b?{_QUOTE}?"
_KEY_BEFORE = re.compile(rf"{_ANY_KEY}(?:{_QUOTE}? ?[:=] ?\[?{_VALUE_START}|,)\Z", re.IGNORECASE)
_NEXT_IN_LIST = re.compile(rf"{_QUOTE}\s{{0,40}}[}})]?,{_VALUE_START}")
_LEADING_ESCAPES = re.compile(r"(?:\\++(?!/)[nrt]?)*+")
_TYPE_KEYS = ("mime_type", "mimeType", "media_type", "mediaType", "transcript", "expires_at")
_TYPES = r"base64|blob|image|audio|video|file|document|media|png|jpe?g|gif|webp|pdf|wav|mp3|flac|opus|pcm|mp4"
_TYPE = re.compile(_TYPES)
_TYPE_NEARBY = re.compile(
    rf"""{"|".join(_TYPE_KEYS)}|(?:type|format)\\{{0,7}}["']?[ ]?[:=][ ]?\\{{0,7}}["'](?:{_TYPES})"""
)
_CONTEXT_LENGTH = 160
_HEX_OR_WORDS = re.compile(r"[0-9a-f]++=*|[a-z0-9/_-]++|(?:[A-Z]?[a-z0-9]{2,}+[/_-]?)++")


class Blob(NamedTuple):
    """The position of inline media in a text."""

    start: int
    end: int
    encoding: str
    """`base64`, `url` or `repr`."""

    def fits(self, text: str, max_bytes: int) -> bool:
        # No encoding takes more than eight characters for a byte.
        if self.end - self.start > 8 * max_bytes:
            return False
        data = text[self.start : self.end]
        if self.encoding == "base64":
            return len(_NOT_BASE64.sub("", data)) * 3 // 4 <= max_bytes
        return len(re.sub(r"%[0-9A-Fa-f]{2}|\\+(?:x..|.)", "0", data).encode(errors="replace")) <= max_bytes


def may_hold_media(text: str) -> bool:
    """Whether `find_blobs` could find anything: a quick test that nearly all text fails."""
    if ":" in text and "data:" in text:
        return True
    if len(text) < _MIN_BASE64_LENGTH:
        return False
    return ("\\" in text and ("b'" in text or 'b"' in text)) or _base64_shape(text).find(_SHORTEST_RUN) >= 0


def without_media(text: str, max_bytes: int, min_length: int) -> str:
    """`text` with a marker for each larger blob: all of it, or at least `min_length` characters."""
    pieces, done = [], 0
    while done < len(text) and min_length > 0:
        # A blob that starts in the window is known as one only by what follows its start.
        window_end = done + min_length
        blobs = find_blobs(text, done, window_end + 4 * _CONTEXT_LENGTH)
        for blob in blobs:
            data = text[blob.start : blob.end] if blob.fits(text, max_bytes) else BLOB_MARKER
            kept = text[done : blob.start] + data
            pieces.append(kept)
            done, min_length = blob.end, min_length - len(kept)
        if done < window_end:
            pieces.append(text[done:window_end])
            done, min_length = window_end, min_length - (window_end - done)
    return "".join(pieces)


def find_blobs(text: str, start: int, stop: int) -> Iterator[Blob]:
    """The blobs that start between two positions, in order. The last may reach far beyond them."""
    shape = _base64_shape(text[start:stop])
    # For each of the three forms, where it next starts. Each part of the window is searched once.
    url, literal = _DATA_URL.search(text, start, stop), _BYTES_LITERAL.search(text, start, stop)
    run, position = shape.find(_SHORTEST_RUN), start
    last_end = start or -1
    while True:
        if url and url.start() < position:
            url = _DATA_URL.search(text, position, stop)
        if literal and literal.start() < position:
            literal = _BYTES_LITERAL.search(text, position, stop)
        if 0 <= run < position - start:
            run = shape.find(_SHORTEST_RUN, position - start)
        starts = (
            url.start() if url else stop,
            literal.start() if literal else stop,
            start + run if run >= 0 else stop,
        )
        first = min(starts)
        if first == stop:
            return
        if url and first == starts[0]:
            is_base64 = url[0].lower().endswith("base64,")
            blob = _blob(
                _BASE64 if is_base64 else _URL_TEXT, text, url.end(), "base64" if is_base64 else "url"
            )
        elif literal and first == starts[1]:
            blob = _blob(_BYTES_BODY, text, literal.end(), "repr")
        else:
            # A run takes in backslashes, for JSON's `\/`, so it may begin with an escaped line break.
            blob = _blob(_BASE64, text, _end(_LEADING_ESCAPES, text, first), "base64")
            if not _is_media(text, blob, last_end):
                position = max(blob.end, first + 1)
                continue
        position = last_end = blob.end
        if blob.start < blob.end and not text.startswith(("[REDACTED", "{", "$"), blob.start):
            yield blob


def outside_base64(text: str, hits: list[Hit]) -> list[Hit]:
    """The hits outside base64 media. One inside is there by chance, and replacing it corrupts the data."""
    edges = [
        edge for blob in find_blobs(text, 0, len(text)) if blob.encoding == "base64" for edge in blob[:2]
    ]
    return [hit for hit in hits if not ((place := bisect(edges, hit[0] - 1)) % 2 and hit[1] <= edges[place])]


def _blob(pattern: re.Pattern[str], text: str, start: int, encoding: str) -> Blob:
    return Blob(start, _end(pattern, text, start), encoding)


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _base64_shape(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_BASE64_SHAPE)


def _is_media(text: str, run: Blob, last_end: int) -> bool:
    start, end, _ = run
    if end - start < _MIN_BASE64_LENGTH:
        return False
    if _SIGNATURE.match(text, start):
        return True
    if _HEX_OR_WORDS.fullmatch(text, start, min(end, start + 200)):
        return False
    before = text[max(0, start - _CONTEXT_LENGTH) : start]
    if last_end >= 0 and _NEXT_IN_LIST.fullmatch(text, last_end, start):
        return True
    key = _KEY_BEFORE.search(before)
    return bool(key and (key["media"] or _TYPE_NEARBY.search(before + text[end : end + _CONTEXT_LENGTH])))


def media_key(key: str) -> str | None:
    """`media` for a mapping's key that holds media by its name, `data` for one that may, else None."""
    found = _KEY.search(key)
    return found and ("media" if found["media"] else "data")


def is_media_block(fields: Mapping[str, object]) -> bool:
    """Whether a mapping says that its data is media, as `{"type": "image", "data": …}` does."""
    kinds = [kind for name in ("type", "format") if type(kind := fields.get(name)) is str]
    return "text" not in kinds and (
        any(map(_TYPE.match, kinds)) or any(name in fields for name in _TYPE_KEYS)
    )


def as_blob(value: str, *, in_block: bool) -> Blob | None:
    """The whole of a media key's value, if it is base64 and not a word, a path or a hash."""
    blob = _blob(_BASE64, value, 0, "base64")
    if not blob.end or value[blob.end : blob.end + 3].strip() or blob.end + 2 < len(value):
        return None
    if value.endswith("=") and len(value) % 4 == 0:
        return blob
    is_long_enough = len(value) >= (12 if in_block and len(value) % 4 == 0 else _MIN_BASE64_LENGTH)
    return blob if is_long_enough and not _HEX_OR_WORDS.fullmatch(value, 0, 200) else None
