"""Tells labels from free text, and finds the parts of URLs and stack traces that can hold content."""

import re
from collections.abc import Callable
from urllib.parse import unquote, unquote_plus

_TOKEN = re.compile(r"[!-~]{0,128}")
# A space or a non-ASCII letter as URLs and forms write it. One `+` also stands in versions and media types.
_ENCODED_WORDS = re.compile(r"%(?:20|[C-Fc-f][0-9A-Fa-f]%)|\+[A-Za-z]++\+")
_DATA_STARTS = ("{", "[", "data:")
_MAX_NAME_WORDS = 3
_MAX_NAME_BYTES = 40
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]{0,31}://|/")
_ORIGIN = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]{0,31}://)(?:[^/?#\s]*@)?([^/?#\s]*)")
_QUERY = re.compile(r"[?#]")
_FRAME = re.compile(r'^[ |]*(File "[^"\n]+", line [0-9]+, in [\w<>.]+)$', re.MULTILINE)
_JSON_KEY = re.compile(r'"[\w.]{1,64}" ?:')
_NUMBERS = re.compile(r'(?:[-+0-9.eE,\s{}\[\]"]|null)*+')


def is_label(text: str) -> bool:
    """Whether `text` is one ASCII word. Two words, or unspaced Chinese, can be a message."""
    is_word = _TOKEN.fullmatch(text) and not text.startswith(_DATA_STARTS)
    return bool(is_word) and not _ENCODED_WORDS.search(text)


def is_name(text: str) -> bool:
    """Whether `text`, which stands where a name is expected, is as short as one."""
    if is_label(text):
        return True
    is_short = len(text) <= _MAX_NAME_BYTES and len(text.encode(errors="replace")) <= _MAX_NAME_BYTES
    return is_short and len(text.split()) <= _MAX_NAME_WORDS and not text.startswith(_DATA_STARTS)


def holds_only_numbers(text: str) -> bool:
    """Whether `text` is a number, or JSON whose values are all numbers."""
    return bool(_NUMBERS.fullmatch(_JSON_KEY.sub("", text)))


def is_url(text: str) -> bool:
    """Whether `text` starts as a URL or an absolute path does."""
    return bool(_URL.match(text))


def without_query(text: str) -> str:
    return _QUERY.split(text, maxsplit=1)[0]


def url_without_content(url: str) -> str:
    """`url` without user info, query and fragment, and with `REDACTED` for a path segment of free text."""
    origin, rest = _split_origin(url)
    segments = without_query(rest).split("/")
    return origin + "/".join(one if is_label(unquote_plus(one)) else "REDACTED" for one in segments)


def redact_url(url: str, redact: Callable[[str], str]) -> str:
    """A URL or query, redacted and without user info. It is decoded only if its escapes hide a match."""
    redacted = redact("".join(_split_origin(url)))
    for decode in (unquote_plus, unquote):
        if (decoded := decode(redacted)) != redacted and (again := redact(decoded)) != decoded:
            return again
    return redacted


def frames_of(stacktrace: str) -> str:
    """The file, line and function of each frame of a Python stack trace, without source and messages."""
    return "".join(f"  {frame}\n" for frame in _FRAME.findall(stacktrace))


def _split_origin(url: str) -> tuple[str, str]:
    found = _ORIGIN.match(url)
    return (found[1] + found[2], url[found.end() :]) if found else ("", url)
