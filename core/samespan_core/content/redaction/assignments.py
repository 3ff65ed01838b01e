"""Finds secrets that are known by their name, in JSON, code, configuration, options and prose.

A label is a name and the separator after it. The functions that read a value return its span: an empty
span means no secret, and says where the search goes on.
"""

import re

from samespan_core.content.redaction.folding import Hit
from samespan_core.content.redaction.heuristics import (
    is_code,
    is_expression,
    is_placeholder,
    is_prose,
    looks_like,
    looks_random,
    may_be_credential,
    repeats_name,
)
from samespan_core.content.redaction.names import (
    CHINESE_SECRET_NAMES,
    MAX_NAME_LENGTH,
    SECRET_STEMS,
    SETTING_STEMS,
    CustomKeys,
    Role,
    secret_role,
)
from samespan_core.content.redaction.quoting import OPENING_QUOTE, YAML_BLOCK, bracket_span, string_span

Span = tuple[int, int]

_NAME_ENDS = {stem: re.compile(stem + r"[a-z0-9_]{0,32}+(?:-[a-z0-9]{1,16}+){0,2}+") for stem in SECRET_STEMS}
_NAME_ENDS |= {stem: re.compile(stem + r"(?![a-z])") for stem in SETTING_STEMS}
_NAME_ENDS |= {stem: re.compile(stem) for stem in CHINESE_SECRET_NAMES}
# Matched against the reversed text. The word before counts too in "API key" and "next token".
_REVERSED_NAME = re.compile(r"(?:s?yek|nekot) [a-z]{2,12}+|[\w.-]++")
_QUOTE = r"""(?:\\{0,7}["'`])"""
_SEPARATOR = re.compile(
    rf"""
    (?P<quoted>\\{{0,7}}["'])? [\]*`]{{0,2}}
    (?: (?P<entry>                                                     # name: X, value: …
            ,? \s{{0,40}}+ {_QUOTE}? (?<![a-z])(?:parameter)?value {_QUOTE}? [ ]{{0,4}}[:=]
          | </(?:name|key)> \s{{0,40}}+ <(?:value|string)>
          | [ ]\{{ \s{{0,40}}+ default [ ]{{1,16}}= )
      | (?P<literal>                                                   # X: str = "…", get("X") or "…"
            :[ ]?[&\w.\[\]| ]{{1,40}}[ ]= | [ ]string[ ]= | \)[ ]or | \)?[ ](?:\|\||\?\?)
          | ,[ ]?default[ ]?= )
        (?=[ ]?b?{_QUOTE})
      | (?P<argument> (?(quoted),|\() | [ ]?[!=]==? )                  # ("X", "…"), X("…"), X == "…"
        \s{{0,40}}+ (?=b?{_QUOTE})
      | [ \t]{{0,16}}+ (?P<sign>=>|:=|:-(?=[^\s}}]{{1,200}}\}})|[:：=＝>]) (?![=:]) (?:\*\*(?=[ ]))?
      | (?(quoted)(?!))
        (?P<verb> (?:[ ]for(?:[ ][a-z0-9@._-]{{1,40}}+){{1,5}}?)? [ ](?:is|was)(?:[ ]now)?[ :]
                | [ ]{{0,8}}(?:改成|改为|设为|设置为|重置为|是|为)[ ]{{0,5}}[:：]? | [ ]{{0,4}} )
    )
    (?(quoted)\s{{0,40}}+|[ \t]{{0,16}}+) (?=\S)
    """,
    re.VERBOSE,
)
# What stands before a name whose next argument is its value, whatever that looks like.
_LOOKUP = re.compile(r"""(?:env|environ\.get|env\.fetch|define|setdefault|property)\(\\{0,7}["']\Z|set\Z""")
_SCHEMA = re.compile(r"""\{\s{0,40}\\{0,7}["'](?:type|title|description|anyOf|\$ref)\\{0,7}["']""")
_STRING_ENDS_HERE = re.compile(r"\)(?:[\s.),]|\Z)|[,;]?\s")

# Letters and symbols of the scripts that put spaces between words.
_NON_ASCII = r"[^\x00-\xa0«»\u2000-\u209f\u2e80-\U0001efff]"
# Chinese goes on with no space after a value, so it belongs to one only before a letter or digit.
_INNER_CHINESE = r"(?:[^\W\x00-\u2e7f]{1,4}+|\x7f{1,24}+)(?=[A-Za-z0-9_])"
_BARE_VALUE = re.compile(
    rf"""(?: [A-Za-z0-9]++ | (?![&;,][\w.-]{{1,40}}=|["'`](?![A-Za-z0-9])|\\{{1,7}}["']|</)[!-~]
           | {_NON_ASCII} | {_INNER_CHINESE} )++""",
    re.VERBOSE,
)
_CHINESE = re.compile(r"[^\W\x00-\u2e7f]|\x7f")
_PHRASE = re.compile(
    r"""[^\W_][\w!?@#$%&*+-]{0,30}+(?:[ ][^\W_][\w!?@#$%&*+-]{0,30}+){1,7}+
        (?=(?P<sentence_end>[.,](?:\s|\Z))|[ ]{0,8}(?:[\n\r\v;"']|\\{1,7}"|\Z)|[ ]{1,8}\#)""",
    re.VERBOSE,
)
_JSON_SCALAR = re.compile(r"[^\s,\]}\\]++")
_REST_OF_FIELD = re.compile(r"""[^\n\r\v"'\\，。；]++""")
_SCHEME = re.compile(r"(?:bearer|basic|token|digest|bot|apikey) {1,8}")
_COOKIES = re.compile(r"""[\w.-]{1,64}=[^\s;"'\\]*+(?:; ?[\w.-]{1,64}=[^\s;"'\\]*+)*+""")
_LINE_END = re.compile(r"[ \t]{0,8}(?:[\n\r\v\\\"'，。]|(?<=[ \t])#|\Z)")
_WORD = re.compile(
    r"[(\[]?(?:[^\W\d_][^\W\d_A-Z]{1,19}(?:['/-][a-z]{1,19}){0,3}|[A-Z]{1,5}|[0-9]{1,3}(?:-[0-9]{1,3})?)[?!:]?"
)
_COUNT = re.compile(r"-?[0-9]{1,5}|[0-9]{1,12}\.[0-9]{1,20}")
_SAMPLE_LENGTH = 80


def find_labelled_secrets(text: str, lowered: str, stem: str, hits: list[Hit]) -> None:
    """Add the values of the built-in secret names that hold `stem`."""
    search, position = _NAME_ENDS[stem].search, 0
    while found := search(lowered, position):
        position = found.end()
        before = lowered[max(0, position - MAX_NAME_LENGTH) : position]
        name = _REVERSED_NAME.match(before[::-1])[0][::-1]  # type: ignore[index]
        if (role := secret_role(name)) and (label := _SEPARATOR.match(lowered, position)):
            start, end = _value(text, label, name, role)
            if start < end and may_be_credential(lowered, start, end):
                hits.append((start, end, "secret"))
            position = max(position, end)


def find_custom_keys(text: str, lowered: str, keys: CustomKeys, hits: list[Hit]) -> None:
    """Add the values of the user's own keys, which may be any text."""
    position = 0
    while found := keys.pattern.search(lowered, position):
        position = found.end()
        label = _SEPARATOR.match(lowered, position)
        if label and (label["sign"] or label["entry"] or label["literal"]):
            start, position = _delimited_value(text, label, len(text)) or _rest_of_field(text, label.end())
            if start < position and not is_placeholder(lowered, start, position):
                hits.append((start, position, "secret"))


def _rest_of_field(text: str, start: int) -> Span:
    found = _REST_OF_FIELD.match(text, start)
    return found.span() if found else (start, start)


def _value(text: str, label: re.Match[str], name: str, role: Role) -> Span:
    verb = label["verb"]
    # Only Chinese puts a value right after its name, and an ambiguous name needs a sign or to be an option.
    if verb is not None and (
        (not verb and name[-1].isascii()) or (role.startswith("possible") and not name.startswith("-"))
    ):
        return label.end(), label.end()
    # Only the value's beginning is judged, so that skipping a long value costs little.
    head = _delimited_value(text, label, label.end() + _SAMPLE_LENGTH)
    if head is None:
        return _bare_value(text, label, name, role)
    start, end = head
    value = text[start:end]
    if not value or repeats_name(name, value):
        return end, end
    is_unquoted = start == label.end()
    if is_unquoted and value[0] not in "[{" and is_expression(text, start, value):
        return start, start
    if _label_is_conclusive(label, name, role) or (value[0] not in "[{" and looks_like(role, value)):
        return _delimited_value(text, label, len(text)) or head
    return start, start


def _label_is_conclusive(label: re.Match[str], name: str, role: Role) -> bool:
    """Whether any quoted value after this label is a secret, whatever it looks like."""
    if role.startswith("possible"):
        return False
    if label["argument"]:
        name_start = label.start() - len(name)
        if _LOOKUP.search(label.string, max(0, name_start - 20), name_start):
            return True
        return role == "password" and ("set" in name or "=" in label["argument"])
    return label["verb"] is None or bool(label["verb"].strip()) or role == "password"


def _delimited_value(text: str, label: re.Match[str], stop: int) -> Span | None:
    """The span of a value in quotes, in a YAML block or after a quoted key. It ends by `stop`."""
    start = label.end()
    is_key = bool(label["quoted"] and label["sign"])
    if opening := OPENING_QUOTE.match(text, start):
        # In input("Password: ") and "the token", the quote closes a string.
        if not is_key and (_STRING_ENDS_HERE.match(text, opening.end()) or label[0] in ("", ">")):
            return start, start
        return string_span(text, opening, stop)
    if block := YAML_BLOCK.match(text, start, stop):
        return block.span(2)
    if not is_key:
        return None
    if text[start] in "[{":
        return (start, start) if _SCHEMA.match(text, start) else bracket_span(text, start, stop)
    scalar = _JSON_SCALAR.match(text, start, stop)
    return scalar.span() if scalar else (start, start)


def _bare_value(text: str, label: re.Match[str], name: str, role: Role) -> Span:
    """The span of a value without quotes. After a label in prose, it must also look like a secret."""
    start, sign = label.end(), ":" if label["entry"] else label["sign"]
    if "cookie" in name and role == "secret" and sign and (cookies := _COOKIES.match(text, start)):
        return cookies.span()
    scheme = _SCHEME.match(label.string, start) if "auth" in name and sign else None
    start = scheme.end() if scheme else start
    head = _BARE_VALUE.match(text, start, start + _SAMPLE_LENGTH)
    if head is None or not (value := _without_punctuation(head[0])):
        return start, start
    if role == "password" and (phrase := _passphrase(text, label, name)):
        return phrase
    if not _is_secret(text, label, name, role, value, start):
        return start, start
    whole = _BARE_VALUE.match(text, start) or head
    return start, start + len(_without_punctuation(whole[0]))


def _without_punctuation(value: str) -> str:
    return value.removesuffix("):").rstrip(".,;)]}")


def _passphrase(text: str, label: re.Match[str], name: str) -> Span | None:
    """The span of several words that end the line or the sentence, and are not prose about a password."""
    phrase = _PHRASE.match(text, label.end())
    if phrase is None or is_prose(words := phrase[0].split(" ")) or _CHINESE.search(phrase[0]):
        return None
    if label["verb"] is None:
        return None if phrase["sentence_end"] or looks_random(words[0]) else phrase.span()
    if not label["verb"].strip() or not words[0].isalpha() or words[0].endswith(("ed", "ing", "ly")):
        return None
    is_own = name == "passphrase" or label.string.endswith("my ", 0, label.start() - len(name))
    return phrase.span() if (is_own and len(words) > 2) or not words[-1].isalpha() else None


def _is_secret(text: str, label: re.Match[str], name: str, role: Role, value: str, start: int) -> bool:
    sign, end = ":" if label["entry"] else label["sign"], start + len(value)
    is_password, is_upper = role == "password", text[label.start() - len(name) : label.start()].isupper()
    if repeats_name(name, value) or is_code(
        text,
        start,
        value,
        is_password=is_password,
        spaced=sign in ("=", ":=", "=>") and text[start - 1] == " ",
        is_setting=is_upper and start == label.start() + 1,
    ):
        return False
    # Not "6到20位", and not an error code in "密码错误10086".
    if _CHINESE.search(value) and (
        len(_CHINESE.sub("", value)) < 4 or (label["verb"] == "" and _CHINESE.match(value))
    ):
        return False
    if role.startswith("possible"):
        is_test_result = name == "pass" and value.lower().startswith("test")
        return looks_like(role, value) and not is_test_result
    if not is_password and _COUNT.fullmatch(value):
        return False
    if sign == ">":
        return text.startswith("</", end) or (len(value) >= 20 and value[0].isalnum())
    if sign in ("=", ":-", "＝") or start > label.end():
        return True
    is_option = name.startswith("-") and label["verb"] is not None
    if _WORD.fullmatch(value):
        if is_option:
            return is_password and value.islower() and not is_prose([value])
        return bool(sign and (is_password or is_upper) and _LINE_END.match(text, end))
    if sign:
        is_identifier = not is_upper and value.isidentifier() and not any(map(str.isdigit, value))
        if is_identifier and not is_password:
            return looks_random(value)
        return len(value) >= (4 if is_password else 6)
    if len(value) < (4 if is_password else 8) or "://" in value or value[0] in "-%(":
        return False
    if label["verb"].strip():
        return True
    return len(value) >= 6 and (any(map(str.isdigit, value)) or (value.isalpha() and looks_random(value)))
