"""Which keys and labels announce a secret or a phone number."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

CHINESE_SECRET_NAMES = ("密码", "口令", "密钥", "秘钥", "私钥", "令牌")
# Every secret name holds one of these, so text without them needs no closer look.
SECRET_STEMS = ("pass", "pw", "secret", "token", "key", "authorization", "cookie", "credential")

_SECRET_NAME = re.compile(
    rf"""(?:
        pass(?:word|wd|phrase|code)s? | pwd | (?<![a-z])pw | (?<=[a-z][_.-])pass
      | secrets? | credentials? | authorization | cookies? | secret_key_base
      | (?:api|app|access|account|auth|secret|private|signing|encryption|master|license|subscription)
        [ _.-]?keys?
      | (?P<cursor>(?:page|next|continuation|pagination|sync|(?<![a-z])(?:eos|bos|pad|unk|sep|stop|max|per))
        [ _.-]?)?token
      | {"|".join(CHINESE_SECRET_NAMES)}
    )(?:[_-]?(?:[0-9]|hash|value|confirm|confirmation))?\Z""",
    re.VERBOSE,
)
PHONE_WORDS = (
    r"(?:(?<![a-z])(?:tel|cell|fax)|(?<!head)(?<!micro)(?<![ai])phone|(?<!auto)mobile|whatsapp"
    r"|电话|手机|座机|传真)(?:[ _-]?(?:numbers?|num|no|号码|号)|s)?"
)
_PHONE_NAME = re.compile(PHONE_WORDS + r"\Z")
_LONGEST_NAME = 40
_SEPARATORS = re.compile(r"[ _-]")


def ends_with_secret_name(lowered: str, end: int) -> bool:
    found = _SECRET_NAME.search(lowered, max(0, end - _LONGEST_NAME), end)
    return found is not None and found["cursor"] is None


def ends_with_phone_name(lowered: str) -> bool:
    return _PHONE_NAME.search(lowered, max(0, len(lowered) - _LONGEST_NAME)) is not None


def squash(name: str) -> str:
    """One spelling for `homeAddress`, `home_address` and `Home-Address`."""
    return _SEPARATORS.sub("", name).lower()


@dataclass(frozen=True, slots=True)
class OwnNames:
    """The user's own secret keys: as a set for mappings, and as a pattern for lower-case text."""

    squashed: frozenset[str]
    pattern: str

    @classmethod
    def of(cls, names: Iterable[str]) -> Self:
        squashed = frozenset(map(squash, names))
        spellings = []
        for name in sorted(squashed):
            boundary = "(?<![a-z0-9_].)" if name.isascii() else ""
            rest = "".join(f"[ _-]?{re.escape(letter)}" for letter in name[1:])
            spellings.append(re.escape(name[0]) + boundary + rest)
            if not name.isascii():
                spellings.append(re.escape(name.encode("unicode_escape").decode()))
        return cls(squashed, "|".join(spellings))
