"""Normalizes (folds) a text for the finders. The copy has the text's length, so positions carry over."""

import re

from samespan_core.content.redaction.names import CHINESE_SECRET_NAMES

Hit = tuple[int, int, str]
"""Start, end and kind of something to replace."""

# Surrogates, and what input methods and models write in place of ASCII digits, dashes and spaces.
UNUSUAL = re.compile("[\xa0\u2009\u2010-\u2013\u202f\u3000\ud800-\udfff＋－．０-９＝＠]")
_USUAL = {
    **dict.fromkeys("\xa0\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u2010\u2011\u2012\u2013", "-"),
    **{wide: chr(ord(wide) - 0xFEE0) for wide in "＋－．０１２３４５６７８９＝＠"},
}
_SURROGATE = re.compile("[\ud800-\udfff]")

# An escaped line break turns into vertical tabs: it ends a word, but not the quoted string around it.
_ESCAPED_SPACE = (("\\n", "\v\v"), ("\\r", "\v\v"), ("\\t", "\t\t"))
_ESCAPED_WORDS = tuple(
    (word.encode("unicode_escape").decode(), word.rjust(6 * len(word)))
    for word in (*CHINESE_SECRET_NAMES, "：", "是", "为")
)
_ESCAPED_CHARACTER = re.compile(r"\\u[0-9a-fA-F]{4}")
_ESCAPED_BYTE = re.compile(r"\\x[0-9a-fA-F]{2}")
_MARKER = re.compile(r"\[REDACTED:[a-z_]{1,16}(?:#[0-9a-f]{16})?\]")


def without_surrogates(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def fold_unusual(text: str) -> str:
    return UNUSUAL.sub(lambda found: _USUAL.get(found[0], "\ufffd"), text)


def fold_escapes(text: str) -> str:
    """Blank the escapes of JSON and repr text, whose last letter would seem part of the next word."""
    for escape, space in _ESCAPED_SPACE:
        text = text.replace(escape, space)
    if "\\u" in text:
        for escape, word in _ESCAPED_WORDS:
            text = text.replace(escape, word)
        text = _ESCAPED_CHARACTER.sub("\x7f" * 6, text)
    return _ESCAPED_BYTE.sub("\x7f" * 4, text)


def fold_markers(text: str) -> str:
    """Blank the markers of an earlier redaction, in which `secret#1a2b` would seem a label and its value."""
    return _MARKER.sub(lambda found: "[REDACTED".ljust(len(found[0]) - 1, "_") + "]", text)


def lower(text: str) -> str:
    lowered = text.lower()
    # The dotted capital I is the one letter that grows.
    return lowered if len(lowered) == len(text) else text.replace("\u0130", "i").lower()


def shape_table(characters: str, symbol: str) -> bytes:
    """A `bytes.translate` table that writes all of `characters` as `symbol`.

    A run of one symbol is found by a substring search, many times faster than by a character class.
    """
    return bytes.maketrans(characters.encode(), symbol.encode() * len(characters))
