"""Shortening and comparing text, and making it safe for a terminal."""

import re
from collections.abc import Iterable
from itertools import pairwise

# Control characters, line separators, overrides of the writing direction, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(value: object, limit: int | None = None) -> str:
    """One line of at most `limit` characters, with control characters spelled out, such as `\\x1b`."""
    text = str(value) if limit is None else str(value)[: limit + 1]
    text = _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return text if limit is None or len(text) <= limit else text[: limit - 1] + "…"


def shortened(name: str, limit: int) -> str:
    """`plain`, but cut in the middle, since long names often differ only at their end."""
    end = (limit - 1) // 2
    text = plain(name if len(name) <= 2 * limit else name[:limit] + name[-limit:])
    return text if len(text) <= limit else f"{text[: limit - 1 - end]}…{text[len(text) - end :]}"


def excerpt(text: str, limit: int = 120) -> str:
    """The start of a text, on one line."""
    start = text.lstrip()
    line = " ".join(start[: limit * 4].split())
    return line if len(line) <= limit and len(start) <= limit * 4 else line[: limit - 1] + "…"


def shared_start(a: str, b: str) -> int:
    """The number of characters before two texts differ."""
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def distinct_width(ids: Iterable[str], least: int) -> int:
    """How many of their first characters tell these ids apart."""
    return max([least, *(shared_start(*two) + 1 for two in pairwise(sorted(set(ids))))])
