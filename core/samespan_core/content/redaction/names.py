"""What the name of a key, variable or option says about its value."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

Role = Literal["password", "secret", "possible_password", "possible_key"]
"""The sort of secret that a name announces. A possible one counts only if its value looks like one."""

_CHINESE_PASSWORD_NAMES = ("密码", "口令", "解压码")
CHINESE_SECRET_NAMES = (*_CHINESE_PASSWORD_NAMES, "密钥", "秘钥", "私钥", "令牌")
# Every secret's name holds one of these, so text without them needs no closer look.
SECRET_STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cookie", "credential")
# These count only as a setting's name, so they are looked for only in text with a `=` or `:`.
SETTING_STEMS = ("salt", "_pat")
MAX_NAME_LENGTH = 48

_SECRET_NAME = re.compile(
    rf"""(?:
        (?P<password>
            pass(?:word|wort|wd|phrase|code)s? | pwd | (?<![a-z])pw | (?<=[a-z][_.-])pass
          | (?:require|store|key|db)pass | {"|".join(_CHINESE_PASSWORD_NAMES)} )
      | (?P<secret>
            secrets? | credentials? | authorization | cookies? | secret_key_base | token
          | (?:api|app|access|account|auth|secret|private|signing|encryption|master|license|subscription)
            [ _.-]?keys?
          | {"|".join(CHINESE_SECRET_NAMES)} )
      | (?P<possible_password> (?<![a-z])(?:pass|auth) | (?:master|basic)auth )
      | (?P<possible_key> (?<=[a-z0-9][_.-])(?:key|pat) | salt )
    )
    (?: (?:[_-]?(?:[0-9]|hash|value|confirm|confirmation|prod|production|staging|dev|test|ci|old|new))?
      | (?P<suffix>(?:[_-][a-z0-9]{{1,16}}){{1,3}}) )\Z""",
    re.VERBOSE,
)
_NOT_SECRET = re.compile(
    r"""(?: (?:page|next|continuation|pagination|sync|input|output|prompt|completion|total|cancellation
              |unexpected|to[ _-]first
              |(?<![a-z])(?:eos|bos|pad|unk|sep|cls|mask|stop|max|per))[ _.-]?token
          | (?:public|pub|publishable|primary|foreign|partition|sort|row|cache|idempotency|routing|object|s3
              |host|issue|project|message|dedup)[_.-]key
        )\Z""",
    re.VERBOSE,
)
# In PASSWORD_FILE and token_type, the value only describes the secret.
_DESCRIBING_SUFFIX = re.compile(
    r"""[_-](?: ids?|names?|file|path|dir|ur[il]|endpoint|host|domain|arn|ref|type|kind|mode|method|provider
              |scheme|header|field|env|var|prefix|format|pattern|regex|alg|algo|algorithm|hasher|policy|version
              |user|username|len|length|size|count|limit|ttl|timeout|expiry|expires|at|date|time|class|backend
              |fingerprint|label|hint|error|plugin )(?![a-z])""",
    re.VERBOSE,
)
PHONE_WORDS = (
    r"(?:(?<![a-z])(?:tel|cell|fax)|(?<!head)(?<!micro)(?<![ai])phone|(?<!auto)mobile|whatsapp"
    r"|电话|手机|座机|传真)(?:[ _-]?(?:numbers?|num|no|号码|号)|s)?"
)
SSN_WORDS = r"(?:(?<![a-z])ssn|social(?:[ _-]?security)?|社安号码?|社会安全号码?)(?:[ _-]?(?:number|num|no))?"
FIGURE_WORDS = (
    r"(?:size|bytes|length|offset|count(?<!account)|total|amount|memory|duration|elapsed|timestamp|seed"
    r"|_(?:[nmu]s|time|used|free)|(?:run|job|build|pipeline|artifact|comment)[ _-]?(?:id|number)"
    r"|大小|容量|金额|耗时)"
)
_NUMBER_NAME = re.compile(rf"(?:(?P<phone>{PHONE_WORDS})|(?P<ssn>{SSN_WORDS})|(?P<figure>{FIGURE_WORDS}))\Z")
_SEPARATORS = re.compile(r"[ _-]")


@lru_cache(maxsize=1024)
def secret_role(name: str) -> Role | None:
    """What a lower-case name of at most `MAX_NAME_LENGTH` characters announces, if it is a secret."""
    role: Role | None = None
    position = 0
    while found := _SECRET_NAME.search(name, position):
        position = found.start() + 1
        group = next(group for group in _ROLES if found[group])
        if _NOT_SECRET.search(name, 0, found.end(group)):
            return role
        if not found["suffix"]:
            return group if role is None or group in ("password", "secret") else role
        if role is None and not _DESCRIBING_SUFFIX.search(found["suffix"]):
            role = "possible_password" if group in ("password", "secret") else "possible_key"
    return role


_ROLES: tuple[Role, ...] = ("password", "secret", "possible_password", "possible_key")


def number_role(name: str) -> str | None:
    """Whether a lower-case name announces a `phone`, an `ssn` or a plain `figure`."""
    found = _NUMBER_NAME.search(name)
    return found.lastgroup if found else None


def normalize_name(name: str) -> str:
    """One spelling for `homeAddress`, `home_address` and `Home-Address`."""
    return _SEPARATORS.sub("", name).lower()


@dataclass(frozen=True, slots=True)
class CustomKeys:
    """The user's own secret keys: as a set for mappings, and as a pattern for lower-case text."""

    names: frozenset[str]
    pattern: re.Pattern[str]

    @classmethod
    def of(cls, keys: Iterable[str]) -> Self:
        names = frozenset(map(normalize_name, keys))
        spellings = []
        # The longest first, or `pin` would hide `pin_code`.
        for name in sorted(names, key=lambda name: (-len(name), name)):
            boundary = "(?<![a-z0-9_].)" if name.isascii() else ""
            rest = "".join(f"[ _-]?{re.escape(letter)}" for letter in name[1:])
            spellings.append(re.escape(name[0]) + boundary + rest)
            if not name.isascii():
                spellings.append(re.escape(name.encode("unicode_escape").decode()))
        return cls(names, re.compile("|".join(spellings)))
