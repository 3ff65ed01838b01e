"""Finds secrets that are known by their label, in JSON, repr text, configuration and prose."""

import re
from functools import lru_cache

from samespan_core.content.redaction.folding import Hit
from samespan_core.content.redaction.names import OwnNames, ends_with_secret_name

_AFTER_NAME = r"""
    (?P<name_end>) (?P<quoted>[ ]{0,6}\\{0,7}["'])? [\]*`]{0,2}
    (?: [ \t]{0,16}+ (?P<sign>=>|:=|[:：=＝>]) (?![=:]) (?:\*\*(?=[ ]))?
      | (?P<verb>(?:[ ]for(?:[ ][a-z0-9@._-]{1,40}+){1,5}?)? [ ](?:is|was)(?:[ ]now)?[ :]
               | [ ]{0,8}(?:改成|改为|设为|设置为|重置为|是|为)[ ]{0,5}[:：]? | [ ]{0,4})
    )
    (?(quoted)\s{0,40}+|[ \t]{0,16}+) (?=[!-~“「]|(?(sign)\S|(?!)))
"""
_OPENING_QUOTE = re.compile(r"""(?:Secret(?:Str)?\()?[bru]?(\\{0,7})(["'`“「])""")
_QUOTED_PASSWORD = re.compile(r"""password ["'][^\s,;)+]""")
_CLOSING_QUOTES = {"“": "”", "「": "」"}
_QUOTE_OR_LINE_END = re.compile(r"""\\++["'`]?|["'`”」\n]""")
_BRACKET_OR_STRING = re.compile(r"""[\[\]{}]|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|\\.""")
_SCHEMA = re.compile(r"""\{\s{0,40}\\{0,7}["'](?:type|title|description|anyOf|\$ref)\\{0,7}["']""")
_STRING_ENDS_HERE = re.compile(r"\)(?:[\s.)]|\Z)|[,;]?\s")

_BARE_VALUE = re.compile(r"""(?:(?![&;,][\w.-]{1,40}=|["'`](?![A-Za-z0-9])|\\{1,7}["']|</)[!-~])++""")
_JSON_SCALAR = re.compile(r"[^\s,\]}\\]++")
_REST_OF_FIELD = re.compile(r"""[^\n\r\v"'\\，。；]++""")
_SCHEME = re.compile(r"(?:bearer|basic|token|digest|bot|apikey) {1,8}")
_COOKIES = re.compile(r"""[\w.-]{1,64}=[^\s;"'\\]*+(?:; ?[\w.-]{1,64}=[^\s;"'\\]*+)*+""")
_LINE_END = re.compile(r"[ \t]{0,8}(?:[\n\r\v\\\"'，。]|\Z)")
_NO_VALUE = re.compile(
    r"(?:null|none|nil|true|false|undefined|str|string|int|bytes|secretstr|required|optional)\Z|\[redacted"
)
_CODE = re.compile(
    r"""\$\{|\$[A-Z_]{2,64}\Z|\{\{|\{\w{1,64}\Z|<[A-Za-z][\w -]{0,63}>?\Z|[*.]{1,64}\Z|%s\Z|[~.]?/[a-z]{1,32}/
      | [A-Za-z_][A-Za-z_.]{0,64}[(\[](?:[a-z_]{0,64}\Z|[)\]])
      | [a-z_]{2,32}(?:\.[a-z_]{2,32}){1,4}\(
      | (?:self|os|process|settings|config|args|request)\.[A-Za-z_]""",
    re.VERBOSE,
)
_WORD = re.compile(
    r"[(\[]?(?:[A-Z]?[a-z]{1,19}(?:['/-][a-z]{1,19}){0,3}|[A-Z]{1,5}|[0-9]{1,3}(?:-[0-9]{1,3})?)[?!:]?"
)
_PASSWORD_STEMS = ("pass", "pw", "密码", "口令")


@lru_cache(maxsize=64)
def _labels(name: str) -> re.Pattern[str]:
    return re.compile(f"(?:{name}){_AFTER_NAME}", re.VERBOSE)


def find_labelled_secrets(text: str, lowered: str, stem: str, hits: list[Hit]) -> None:
    """Add the values of the built-in secret names that hold `stem`."""
    labels = _labels(stem + ("[a-z0-9_]{0,20}+" if stem.isascii() else ""))
    position = 0
    while label := labels.search(lowered, position):
        position = label.end()
        if ends_with_secret_name(lowered, label.end("name_end")):
            start, position = _delimited_value(text, label) or _bare_value(text, lowered, label, stem)
            _add(lowered, start, position, hits)


def find_own_keys(text: str, lowered: str, names: OwnNames, hits: list[Hit]) -> None:
    labels = _labels(names.pattern)
    position = 0
    while label := labels.search(lowered, position):
        position = label.end()
        if label["sign"]:
            start, position = _delimited_value(text, label) or _rest_of_field(text, position)
            _add(lowered, start, position, hits)


def _add(lowered: str, start: int, end: int, hits: list[Hit]) -> None:
    if start < end and not _NO_VALUE.match(lowered, start, end):
        hits.append((start, end, "secret"))


# Each function below returns the value's span. An empty span means no secret, and says where to go on.


def _delimited_value(text: str, label: re.Match[str]) -> tuple[int, int] | None:
    """A value in quotes, or any value of a quoted key."""
    start = label.end()
    is_key = bool(label["quoted"] and label["sign"])
    if label["quoted"] and not label["sign"]:
        # In SQL's PASSWORD 'abc', the quote opens the value.
        if _QUOTED_PASSWORD.match(label.string, label.start()):
            start = label.end("quoted")
            return start, _string_end(text, start, 0, text[start - 1])
        return start, start
    if opening := _OPENING_QUOTE.match(text, start):
        start = opening.end()
        # In input("Password: ") and "the token", the quote closes a string.
        if not is_key and (_STRING_ENDS_HERE.match(text, start) or label["verb"] == ""):
            return start, start
        return start, _string_end(text, start, len(opening[1]), _CLOSING_QUOTES.get(opening[2], opening[2]))
    if not is_key:
        return None
    if text[start] in "[{":
        return (start, start) if _SCHEMA.match(text, start) else _bracketed(text, start)
    scalar = _JSON_SCALAR.match(text, start)
    return scalar.span() if scalar else (start, start)


def _string_end(text: str, start: int, escapes: int, quote: str) -> int:
    """Where a string closes that opened with `escapes` backslashes, as in JSON inside JSON."""
    for found in _QUOTE_OR_LINE_END.finditer(text, start):
        mark = found[0]
        if mark == "\n":
            return found.start()
        if mark[-1] == quote and (len(mark) - 1) % (2 * escapes + 2) == escapes:
            return found.end() - 1 - escapes
    return len(text)


def _bracketed(text: str, start: int) -> tuple[int, int]:
    depth = 0
    for found in _BRACKET_OR_STRING.finditer(text, start):
        depth += (found[0] in "[{") - (found[0] in "]}")
        if depth == 0:
            return (start if found.start() > start + 1 else found.end()), found.end()
    return start, len(text)


def _rest_of_field(text: str, start: int) -> tuple[int, int]:
    field = _REST_OF_FIELD.match(text, start)
    return field.span() if field else (start, start)


def _bare_value(text: str, lowered: str, label: re.Match[str], stem: str) -> tuple[int, int]:
    """A value without quotes. The less its label looks like code, the more it must look like a secret."""
    start = label.end()
    if stem == "cookie":
        cookies = _COOKIES.match(text, start) if label["sign"] else None
        return cookies.span() if cookies else (start, start)
    scheme = _SCHEME.match(lowered, start) if stem == "authorization" and label["sign"] else None
    start = scheme.end() if scheme else start
    # The verdict rests on the value's beginning, so that a value passed over costs little.
    head = _BARE_VALUE.match(text, start, start + 80)
    if head is None:
        return start, start
    value = head[0].rstrip(".,;)]}")
    if _CODE.match(value) or not (scheme or _is_secret(text, label, value, stem in _PASSWORD_STEMS)):
        return start, start
    whole = _BARE_VALUE.match(text, start) or head
    return start, start + len(whole[0].rstrip(".,;)]}"))


def _is_secret(text: str, label: re.Match[str], value: str, is_password: bool) -> bool:
    sign = label["sign"]
    if sign == ">" and not text.startswith("</", label.end() + len(value)) and len(value) < 20:
        return False
    if sign in ("=", ">"):
        # In f(password=password) the value is a variable.
        name_end = label.end("name_end")
        return not (
            len(value) > 4
            and text.endswith(value, 0, name_end)
            and "(" in text[max(0, name_end - 80) : name_end]
        )
    if _WORD.fullmatch(value):
        return bool(sign and is_password and _LINE_END.match(text, label.end() + len(value)))
    if sign:
        return len(value) >= (4 if is_password else 6)
    if len(value) < (4 if is_password else 8) or "://" in value:
        return False
    return bool(label["verb"].strip()) or (len(value) >= 6 and any(map(str.isdigit, value)))
