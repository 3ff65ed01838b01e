"""Shortens a text, and says at its end how much is missing, as in `It rains [1234 more characters]…`."""

import re

from samespan_core.content.redaction import Redactor, clean_text

ELLIPSIS = "…"
MARK_BYTES = 40
"""No mark is longer."""
# A count is carried on unredacted, so it must be too short for a phone's or a card's number.
_MARK = re.compile(r" \[([0-9]{1,9}) more characters\]…\Z")


def cut(text: str, length: int) -> str:
    """The first `length` characters and a mark. An earlier cut's count is carried on."""
    if len(text) <= length:
        return text
    if length < MARK_BYTES:
        return text[:length] + ELLIPSIS
    text, missing = _without_mark(text)
    return _marked(text[:length], missing + len(text[length:]))


def clean_start(text: str, redactor: Redactor, limit: int) -> str:
    """`clean_text`, with a mark if it gave only the start."""
    if len(text) <= limit:
        return clean_text(text, redactor, limit)
    text, missing = _without_mark(text)
    start = clean_text(text, redactor, limit)
    return _marked(start, missing + (max(len(text) - len(start), 0) if len(start) > limit else 0))


def _marked(text: str, missing: int) -> str:
    return f"{text} [{missing} more characters]{ELLIPSIS}" if missing else text


def _without_mark(text: str) -> tuple[str, int]:
    found = _MARK.search(text, max(len(text) - MARK_BYTES, 0))
    return (text[: found.start()], int(found[1])) if found else (text, 0)
