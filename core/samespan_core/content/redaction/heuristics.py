"""Tells a secret from what else follows a secret's name: code, a placeholder or prose."""

import re

from samespan_core.content.redaction.names import SECRET_STEMS, normalize_name

# Where the kind of character changes in a way that words and identifiers seldom do.
_CLASS_CHANGE = re.compile(
    r"[A-Za-z](?=[0-9])|[0-9](?=[A-Za-z])|[a-z](?=[A-Z](?![a-z]{2}))|[A-Z]{2}(?=[a-z])"
)
_KEY_CHARACTERS = re.compile(r"(?:base64:)?[\w+/=-]{16,}", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LETTER_AND_DIGIT = re.compile(r"(?=.*[^\W\d_])(?=.*[0-9])(?!.*(?:\s|://|\.[a-z]{2,4}\Z))")
_PLACEHOLDER = re.compile(
    r"""(?:(?:bearer|basic|token)[ ])?(?:
        (?: null|none|nil|true|false|undefined|str|string|int|bool|bytes|secretstr|required|optional
          | include|omit|same-origin
          | \$?\{\{?[ ]?[\w. ]{0,64}\}?\}? | \$[a-z_]{2,64} | %[a-z_]{2,64}% | %(?:\(\w{1,64}\))?s
          | <[a-z][\w -]{0,63}>? | [*.]{1,64} | x{3,64} | your[_-][a-z_-]{1,64}
        )\Z
      | \[redacted
    )""",
    re.VERBOSE,
)
# Apart from the placeholders, because under one of the user's own keys a "yes" is the private value.
_NOT_A_CREDENTIAL = re.compile(
    r"""password:</
      | (?: yes|no|on|off|enabled|disabled|unset|missing|incorrect|invalid|expired
          | \[?(?:redacted|filtered|hidden|masked)\]? | (?:bearer|basic|token)[ ]
          | \? | \$[1-9] | :(?:new_)?(?:password|token|secret|api_key)        # parameters of SQL
          | !(?:ref|sub|getatt|vault) | (?:option|promise|list)<[a-z]{1,32}>  # YAML tags, generic types
          | [\^~][0-9]{1,3}(?:\.[0-9]{1,3}){2}                                # a range of versions
          | (?:enter|confirm|forgot|invalid|wrong)[ ](?:(?:your|the|a)[ ])?(?:new[ ])?password[?.:]?
          | password[ ]is[ ]required\.? | [a-z]{2,4}[_-]x{3,64} | replace[_-]me
          | (?:your|insert|paste)(?:[ _-][a-z]{1,16}){0,3}[ _-](?:key|token|secret)(?:[ _-]here)?
        )\Z""",
    re.VERBOSE,
)
_SUBSTITUTION = re.compile(r"\$[{(]|\{\{|[~.]{0,2}/(?:[a-z.]{1,32}|Users)/|[A-Z]:\\{1,4}Users\\|https?://")
_KEYWORD = re.compile(r"(?:await|new|not|lambda|yield|async|function|typeof)[ :(]|[(\[{](?:[\s)\]}]|\Z)")
_IDENTIFIER = r"[A-Za-z_$][A-Za-z0-9_]{0,64}+"
_REFERENCE = re.compile(rf"[*&(\[]{{0,2}}({_IDENTIFIER}(?:(?:\??\.|::|->){_IDENTIFIER}){{0,8}}+)")
_COMMON_OBJECT = re.compile(r"(?:self|this|cls|os|process|settings|config|args|request|var|env)\.")
_ARGUMENTS = re.compile(r"""!?[(\[](?:(?P<plain>["')\]\n\v]|\Z)|[^\n]{0,120}?(?:[)\]]|[(,]\n))""")
_CODE_FOLLOWS = re.compile(r"[,)}]|;\s|;\Z|[ ](?:[=|}]|if |or |and )")
_SECRET_WORD = re.compile("|".join(SECRET_STEMS), re.IGNORECASE)
_PASSWORD_VARIABLES = frozenset(("password", "passwd", "passphrase", "pwd", "pw", "value"))
_PROSE_WORDS = frozenset(
    """a an and any are argument as at be been but by can case characters default do does either flag for from
    has have here if in instead invalid is it its least may must no not of on only option optional or our
    parameter password passphrase please required see should so than that the then this to too use used user
    was we when which will with without wrong you your""".split()  # noqa: SIM905
)


def looks_random(value: str) -> bool:
    """Whether letters, digits and cases alternate more often than in a name that a person chose."""
    changes = len(_CLASS_CHANGE.findall(value, 0, 64))
    return changes >= 2 and changes * 6 >= min(len(value), 64)


def looks_like(role: str, value: str) -> bool:
    """Whether a value is secret by its looks, where its name leaves that open."""
    if role == "possible_key":
        return bool(_KEY_CHARACTERS.fullmatch(value)) and looks_random(value) and not _UUID.fullmatch(value)
    value = value[:80]
    if len(value) < 8 or _SUBSTITUTION.match(value):
        return False
    if "_" in value and value.replace("_", "").isalnum():
        return looks_random(value)
    return bool(_LETTER_AND_DIGIT.match(value)) or (value.isalpha() and looks_random(value))


def is_placeholder(lowered: str, start: int, end: int) -> bool:
    return _PLACEHOLDER.match(lowered, start, end) is not None


def may_be_credential(lowered: str, start: int, end: int) -> bool:
    """Whether a value is neither a placeholder, nor a switch, a status or the label of a form's field."""
    return not (is_placeholder(lowered, start, end) or _NOT_A_CREDENTIAL.match(lowered, start, end))


def repeats_name(name: str, value: str) -> bool:
    """Whether a value only spells its compound name again, as in `ID_TOKEN = "idToken"`."""
    is_compound = "_" in value or "-" in value or (value[:1].islower() and not value.islower())
    return is_compound and len(value) > 5 and normalize_name(name).endswith(normalize_name(value))


def is_prose(words: list[str]) -> bool:
    return not _PROSE_WORDS.isdisjoint(word.lower() for word in words)


def is_expression(text: str, start: int, value: str) -> bool:
    """Whether the unquoted value of a quoted key is code, as in `{"token": self.token}`."""
    return is_code(text, start, value, is_password=False, spaced=True, is_setting=False)


def is_code(text: str, start: int, value: str, *, is_password: bool, spaced: bool, is_setting: bool) -> bool:
    """Whether the unquoted `value` at `start` is an expression, a type, a path or a substitution.

    `spaced` is for `name = value`, and `is_setting` for `NAME=value`, where few values are code.
    """
    if _SUBSTITUTION.match(value) or _KEYWORD.match(text, start):
        return True
    reference = _REFERENCE.match(text, start)
    if reference is None:
        return False
    name, end = reference[1], reference.end()
    if _COMMON_OBJECT.match(name):
        return True
    if arguments := _ARGUMENTS.match(text, end):
        return (
            arguments["plain"] is not None
            or spaced
            or not (is_setting or looks_random(name) or len(name) < 3)
        )
    is_whole = end >= start + len(value) or text.startswith((").", "),", ")["), end)
    if is_setting or not is_whole or looks_random(name) or (name[-1].isdigit() and len(name) > 5):
        return False
    if not (spaced or _CODE_FOLLOWS.match(text, end)):
        return "." in name and bool(_SECRET_WORD.search(name))
    if "." in name or "::" in name or (spaced and "_" in name):
        return True
    if is_password:
        is_compound = "_" in name or (name[0].islower() and not name.islower())
        return name in _PASSWORD_VARIABLES or (is_compound and bool(_SECRET_WORD.search(name)))
    return not (name.isalpha() and name.islower() and len(name) >= 16)
