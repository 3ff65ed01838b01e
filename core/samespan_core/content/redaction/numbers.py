"""Finds phone, payment card and Chinese resident ID numbers."""

import re
from collections.abc import Callable, Collection

from samespan_core.content.redaction.folding import Hit, shape_table
from samespan_core.content.redaction.names import PHONE_WORDS

NUMBER_KINDS = frozenset({"phone", "card", "cn_id"})
DIGIT_SHAPE = shape_table("0123456789", "0")
# Seven or more digits that stand close together, in the text's digit shape.
_DIGIT_RUN = re.compile(rb"0(?:[ ().?-]{0,2}+0){6,}+")

# Not the middle of a word, a decimal fraction, a UUID or a code such as ORD-123.
_START = (
    r"(?=[0-9+(（])(?<![0-9A-Za-z])(?<![0-9A-Za-z]-)"
    r"(?:(?<![0-9]\.)|(?<=[1-9]\.)(?<![0-9]{2}\.)(?=1[3-9][0-9]{9}(?![0-9])))"  # but "1.138…" is a list item
)
_END = r"(?![0-9A-Za-z]|\.[0-9]{1,6}+(?<!\.0)(?![0-9])|-[0-9a-fA-F]{4})"


def _number(forms: str, end: str = _END) -> re.Pattern[str]:
    return re.compile(f"{_START}(?:{forms}){end}", re.ASCII | re.VERBOSE)


_PHONE = _number(
    r"""
    # China: mobile, then landline
    (?:(?:\+|00)?86[ -]?|[(（]\+?86[)）][ ]?)? 1[3-9]\d (?:[ -]?\d{4}[ -]?\d{4}|\.\d{4}\.\d{4})
  | (?:0(?:10|2\d|[3-9]\d\d)[ -]|[(（]0(?:10|2\d|[3-9]\d\d)[)）][ ]?) [2-9]\d{2,3}[ -]?\d{4}
  | 0(?:10|2\d)[2-9]\d{7}
    # United States
  | (?:\+?1[ .-]?)? (?:\(\d{3}\)[ -]?\d{3}[ .-]?|\d{3}-\d{3}-|\d{3}\.\d{3}\.|[2-9]\d\d[ ]\d{3}[ -]) \d{4}
  | \+1[ .-]?\d{3}[ .-]?\d{3}[ .-]?\d{4}
  | (?:\+(?!\d{1,12}+\.\d{1,12}+(?!\.\d))|\(\+|00(?=\d{2,3}[ ]))
    [2-9](?:[ .-]?\(?(?<!\(\()\d\)?){8,14}(?<!\))  # international, but no signed decimal
    """,
    end=rf"(?:(?=x\d|ext)|{_END})(?!元(?![一-鿿]))",  # an extension may follow, but not "yuan"
)
_ANY_PHONE = re.compile(rf"(?!\d{{4}}-\d\d-\d\d)\d(?:[ ().-]{{0,2}}\d){{6,14}}{_END}", re.ASCII)
_PHONE_LABEL = re.compile(
    rf"(?:{PHONE_WORDS}|(?:call|text|reach) (?:me|us|him|her|them)(?: back)?|拨打|致电"
    r"|(?<![a-z])(?:my|his|her|contact) number)"
    r"(?: is| at| on|是|为)?[\s\\\"':：=.#*(+-]{0,8}\Z"
)
_WHOLE_PHONE = re.compile(r"[+(]{0,2}\d(?:[ ().-]{0,2}\d){6,14}", re.ASCII)

_CARD = _number(
    r"""
    [2-6]\d{3} (?: \d{9,15} | [ -]\d{6}[ -]\d{4,5} | \d\d[ ]\d{10,13}
                 | (?P<gap>[ .-]|[ ][ ])\d{4}(?P=gap)\d{4}(?P=gap)\d{3,4} )
    """
)
_LONG_CARD = _number(r"[46]\d{3}(?:[ -]\d{4}){3}[ -]\d{1,3}")
_ISSUED = re.compile(
    r"""4\d{12}(?:\d{3}){0,2}                           # Visa
      | (?:5[0-8]|2[2-7])\d{14}                         # Mastercard, Maestro, Mir
      | 3[47]\d{13} | 3[0689]\d{12}(?:\d\d)? | 35\d{14} # American Express, Diners Club, JCB
      | 6\d{15} | 6[25]\d{15,17}                        # Discover, UnionPay
    """,
    re.VERBOSE,
)
_CN_ID = _number(r"[1-8]\d{5}[ -]?(?:19|20)\d\d[ ]?(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])[ -]?\d{3}[\dXx]")
# One serial number in ten passes a checksum by chance, so its label has the last word.
_SERIAL_LABEL = re.compile(
    r"(?:(?<![a-z])(?:order|invoice|tracking|transaction|serial)[ _-]?(?:id|no|number|#)"
    r"|timestamp|单号|订单编号|流水号|时间戳)(?: is|是|为)?[\s\\\"':：=.#]{0,8}\Z"
)
_LABEL_REACH = 40
_NOT_DIGIT = re.compile(r"[^0-9Xx]")


def digits_of(number: str) -> str:
    return _NOT_DIGIT.sub("", number).upper()


def could_be_phone(text: str) -> bool:
    """Whether a value that its key calls a phone number is one."""
    return _WHOLE_PHONE.fullmatch(text) is not None


def _is_card(number: str) -> bool:
    digits = digits_of(number)
    if not _ISSUED.fullmatch(digits):
        return False
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _is_cn_id(number: str) -> bool:
    """ISO 7064 MOD 11-2, in which X is ten."""
    total = 0
    for digit in digits_of(number):
        total = 2 * total + (10 if digit == "X" else int(digit))
    return total % 11 == 1


# Kind, the fewest characters that it takes, its forms and its check.
_FORMS: tuple[tuple[str, int, re.Pattern[str], Callable[[str], bool]], ...] = (
    ("cn_id", 17, _CN_ID, _is_cn_id),
    ("card", 21, _LONG_CARD, _is_card),
    ("card", 13, _CARD, _is_card),
    ("phone", 9, _PHONE, bool),
)


def _follows(label: re.Pattern[str], text: str, position: int) -> bool:
    return label.search(text[max(0, position - _LABEL_REACH) : position].lower()) is not None


def find_numbers(text: str, shape: bytes, kinds: Collection[str], hits: list[Hit]) -> None:
    for run in _DIGIT_RUN.finditer(shape):
        start, end = run.span()
        before = len(hits)
        for kind, shortest, pattern, is_valid in _FORMS:
            if end - start < shortest or kind not in kinds:
                continue
            # The margins take in a leading "(+" and what _END looks at.
            position = max(0, start - 2)
            while found := pattern.search(text, position, end + 8):
                number = found[0]
                if is_valid(number) and not (
                    number.isdigit() and _follows(_SERIAL_LABEL, text, found.start())
                ):
                    hits.append((*found.span(), kind))
                    position = found.end()
                else:
                    position = found.start() + 1
        if (
            "phone" in kinds
            and not any(hit[0] <= start for hit in hits[before:])
            and (found := _ANY_PHONE.match(text, start))
            and _follows(_PHONE_LABEL, text, start)
        ):
            hits.append((start - (text[start - 1] in "(+"), found.end(), "phone"))
