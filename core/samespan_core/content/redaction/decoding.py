"""Takes colour codes and percent escapes out of a text, and maps what is found there back to it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate
from operator import sub

from samespan_core.content.redaction.folding import Hit

# A terminal's control sequences, also as JSON, Python and the shell write them.
_CODE_BODY = r"(?:(?<=\x1b)|\\{0,3}+(?:u001[bB]|x1[bB]|033|e))(?:\[[0-9;:?]{0,40}+[A-Za-z]|\(B)"
COLOUR_CODES = re.compile(rf"([\x1b\\]{_CODE_BODY}(?:[\x1b\\]{_CODE_BODY})*+)")
_ESCAPED_CODE_STARTS = ("1b[", "1B[", "033[", "\\e[")
# A URL inside a URL is escaped twice.
PERCENT_ESCAPE = re.compile(r"(%(?:25){0,2}[0-9A-Fa-f]{2})")
_ESCAPED_WORD_END = re.compile(r"%[0-9A-Fa-f]{2}\S*+")


class Decoded:
    """`source` with each match of `pattern` replaced by at most one character."""

    def __init__(self, source: str, pattern: re.Pattern[str], decode: Callable[[str, str, str], str]) -> None:
        """`decode` gets the text before a match, the pattern's one group, and the text after it."""
        self._pieces = pattern.split(source)
        self._matches = self._pieces[1::2]
        self._pieces[1::2] = map(decode, self._pieces[::2], self._matches, self._pieces[2::2])
        self.text = "".join(self._pieces)

    def in_source(self, hits: list[Hit]) -> list[Hit]:
        """Hits in `text` as hits in the source. A code that only touches a hit stays outside it."""
        if not hits:
            return hits
        edges = list(accumulate(map(len, self._pieces)))
        starts, ends = edges[:-1:2], edges[1::2]
        shifts = [0, *accumulate(map(sub, map(len, self._matches), map(len, self._pieces[1::2])))]
        return [
            (start + shifts[bisect_right(ends, start)], end + shifts[bisect_left(starts, end)], kind)
            for start, end, kind in hits
        ]


def has_colour_codes(text: str) -> bool:
    return "\x1b" in text or (
        "\\" in text and "[" in text and any(map(text.__contains__, _ESCAPED_CODE_STARTS))
    )


def without_colour_codes(text: str) -> Decoded:
    return Decoded(text, COLOUR_CODES, _word_break)


def _word_break(before: str, _code: str, after: str) -> str:
    """What replaces a colour code: a space between two words or numbers, else nothing."""
    return " " if before[-1:].isalnum() and (after[:1].isalnum() or after.startswith(("+", "("))) else ""


def find_in_escaped_words(text: str, find: Callable[[str], list[Hit]]) -> list[Hit]:
    """What `find` gives for the words that hold a percent escape, once they are decoded."""
    starts, words, end = [], [], 0
    while found := _ESCAPED_WORD_END.search(text, end):
        start = max(end, text.rfind(" ", end, found.start()) + 1)
        start, end = max(start, text.rfind("\n", start, found.start()) + 1), found.end()
        starts.append(start)
        words.append(text[start:end])
    if not words:
        return []
    decoded = Decoded("\n".join(words), PERCENT_ESCAPE, _character)
    offsets = [0, *accumulate(len(word) + 1 for word in words)]
    hits = []
    for start, end, kind in decoded.in_source(find(decoded.text)):
        index = bisect_right(offsets, start) - 1
        shift = starts[index] - offsets[index]
        hits.append((start + shift, min(end, offsets[index + 1] - 1) + shift, kind))
    return hits


def _character(_before: str, escape: str, _after: str) -> str:
    """The character of a percent escape. A non-ASCII byte becomes DEL, as in `fold_escapes`."""
    return chr(min(int(escape[-2:], 16), 0x7F))


def decoded_value(value: str) -> str:
    """A found value as it would stand in plain text."""
    return Decoded(COLOUR_CODES.sub("", value), PERCENT_ESCAPE, _character).text
