"""Where a quoted, bracketed or indented value ends. One that is still open at `stop` ends there."""

import re

_CLOSING_QUOTES = {"“": "”", "「": "」"}
_QUOTE_OR_LINE_END = re.compile(r"""\\++["'`]?|["'`”」\n]""")
_BRACKET_OR_STRING = re.compile(r"""[\[\]{}]|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|\\.""")
OPENING_QUOTE = re.compile(r"""(?:Secret(?:Str)?\()?[bfru]?(\\{0,7})(["'`“「])""")
YAML_BLOCK = re.compile(r"[|>][+-]?(?:\r?\n|\v++)([ ]{1,40}+)([^\n\v]++(?:[\n\v]++\1[^\n\v]++)*+)")


def string_span(text: str, opening: re.Match[str], stop: int) -> tuple[int, int]:
    """The inside of the string that `OPENING_QUOTE` matched. Its quotes may be escaped, as in nested JSON."""
    start, escapes, quote = opening.end(), len(opening[1]), _CLOSING_QUOTES.get(opening[2], opening[2])
    for found in _QUOTE_OR_LINE_END.finditer(text, start, stop):
        mark = found[0]
        if mark == "\n":
            return start, found.start()
        if mark[-1] == quote and (len(mark) - 1) % (2 * escapes + 2) == escapes:
            return start, found.end() - 1 - escapes
    return start, min(stop, len(text))


def bracket_span(text: str, start: int, stop: int) -> tuple[int, int]:
    """The list or object that opens at `start`. The span of an empty one is empty."""
    depth = 0
    for found in _BRACKET_OR_STRING.finditer(text, start, stop):
        depth += (found[0] in "[{") - (found[0] in "]}")
        if depth == 0:
            return (start if found.start() > start + 1 else found.end()), found.end()
    return start, min(stop, len(text))
