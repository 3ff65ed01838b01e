"""Finds phone, payment card, bank account, US social security and Chinese resident ID numbers."""

import re
from collections.abc import Callable, Collection, Iterator

from samespan_core.content.redaction.folding import Hit, shape_table
from samespan_core.content.redaction.iban import iban_around
from samespan_core.content.redaction.names import FIGURE_WORDS, PHONE_WORDS, SSN_WORDS

NUMBER_KINDS = frozenset({"phone", "card", "iban", "ssn", "cn_id"})
DIGIT_SHAPE = shape_table("0123456789", "0")
MIN_DIGITS = 7
# So many digits or more that stand close together, in the text's digit shape.
_DIGIT_RUN = re.compile(rb"0(?:[ ().?-]{0,2}+0){%d,}+" % (MIN_DIGITS - 1))

# Not the middle of a word, a decimal fraction, a UUID or a code such as ORD-123.
_START = (
    r"(?<![0-9A-Za-z])(?=[0-9+(（])(?<![0-9A-Za-z]-)"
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
    # United Kingdom
  | 0(?:[17]\d{3}[ ]\d{3}[ ]?\d{3} | 1\d\d[ ]\d{3}[ ]\d{4} | 2\d[ ]\d{4}[ ]\d{4})
    # United States
  | (?:\+?1[ .-]?)? (?:\(\d{3}\)[ -]?\d{3}[ .-]?|\d{3}-\d{3}-|\d{3}\.\d{3}\.|[2-9]\d\d[ ]\d{3}[ -]) \d{4}
  | \+1[ .-]?\d{3}[ .-]?\d{3}[ .-]?\d{4}
  | (?:\+(?!\d{1,12}+\.\d{1,12}+(?!\.\d))|\(\+|00(?=\d{2,3}[ ]))
    [2-9](?:[ .-]?\(?(?<!\(\()\d\)?){8,14}(?<!\))  # international, but no signed decimal
    """,
    end=rf"(?:(?=x\d|ext)|{_END})(?!元(?![一-鿿]))",  # an extension may follow, but not "yuan"
)
_ANY_PHONE = re.compile(rf"(?!\d{{4}}-\d\d-\d\d)\d(?:[ ().-]{{0,2}}\d){{6,14}}{_END}", re.ASCII)
_WHOLE_PHONE = re.compile(r"[+(]{0,2}\d(?:[ ().-]{0,2}\d){6,14}", re.ASCII)

_CARD = _number(
    r"""
    [2-6]\d{3} (?: \d{9,15} | [ -]\d{6}[ -]\d{4,5} | \d\d[ ]\d{10,13}
                 | (?P<gap>[ .-]|[ ][ ])\d{4}(?P=gap)\d{4}(?P=gap)\d{3,4} )
    """
)
_LONG_CARD = _number(r"[46]\d{3}(?:[ -]\d{4}){3}[ -]\d{1,3}")
_ISSUER_FORMS = re.compile(
    r"""4\d{12}(?:\d{3}){0,2}                           # Visa
      | (?:5[0-8]|2[2-7])\d{14}                         # Mastercard, Maestro, Mir
      | 3[47]\d{13} | 3[0689]\d{12}(?:\d\d)? | 35\d{14} # American Express, Diners Club, JCB
      | 6\d{15} | 6[25]\d{15,17}                        # Discover, UnionPay
    """,
    re.VERBOSE,
)
_CN_ID = _number(r"[1-8]\d{5}[ -]?(?:19|20)\d\d[ ]?(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])[ -]?\d{3}[\dXx]")
# No number is issued with the area 000, 666 or 900 and above, the group 00 or the serial 0000.
_SSN_FORM = r"(?!000|666|9)\d{3} (?P<gap>[ -]?) (?!00)\d\d (?P=gap) (?!0000)\d{4}"
_SSN = _number(_SSN_FORM, end=rf"{_END}(?!-\d)")
_WHOLE_SSN = re.compile(_SSN_FORM, re.ASCII | re.VERBOSE)
_SSN_SHAPES = (b"000 00 0000", b"000000000 ", b"000000000.")

# Matched against the reversed text before a number: punctuation, a verb, and then the label's last words.
_REVERSED_LABEL = re.compile(
    r"""[\s\\"':：=.*(+-]{0,8}+ (?:(?:si|ta|no)[ ]|[是为])?
        (?P<label>[a-z_/\#$€£\u4e00-\u9fff-]{0,24}+(?:[ ][a-z.]{1,12}+){0,2})""",
    re.VERBOSE,
)
_PHONE_LABEL = re.compile(
    rf"(?:{PHONE_WORDS}|(?:call|text|reach|ring) (?:me|us|him|her|them)(?: back)?|拨打|致电"
    r"|(?<![a-z])(?:(?:my|his|her|contact) number|call|dial))[ .]?#?\Z"
)
_SSN_LABEL = re.compile(rf"{SSN_WORDS} ?#?\Z")
# One serial number in ten passes a checksum by chance, so its label decides.
_SERIAL_LABEL = re.compile(
    r"(?:(?:order(?<![a-z].....)|invoice|tracking|transaction|serial)[ _-]?(?:id|no|number|#)"
    r"|timestamp|imei|单号|订单编号|流水号|时间戳) ?#?\Z"
)
_PRODUCT_LABELS = ("sku", " part", "\npart", " part no", " part number", "会议号")
# Eleven digits that start with 13 to 19 are a Chinese mobile number, and just as well 13 to 19 billion.
_FIGURE_LABEL = re.compile(
    rf"(?:{FIGURE_WORDS}|/(?:run|job|build|pipeline|artifact|comment|order)s?/|[$€£])\Z"
)
_DATE_SHAPES = (b"0000-00-00", b"0000-00-00 00")
_UNIT = re.compile(r" ?(?:(?:bytes|[kKMG]?B|[nm]s|rows|tokens)\b|字节|毫秒)")
_MEBIBYTE = 2**20
_MAX_LABEL_LENGTH = 40
_LUHN_DOUBLES = str.maketrans("0123456789", "0246813579")
_NOT_DIGIT = re.compile(r"[^0-9Xx]")


def digits_of(number: str) -> str:
    return _NOT_DIGIT.sub("", number).upper()


def has_form_of(kind: str, text: str) -> bool:
    """Whether a value that its key calls a `phone` or an `ssn` can be one."""
    return (_WHOLE_PHONE if kind == "phone" else _WHOLE_SSN).fullmatch(text) is not None


def _is_card(number: str) -> bool:
    digits = number if number.isdigit() else digits_of(number)
    if not _ISSUER_FORMS.fullmatch(digits):
        return False
    summands = digits[::-2] + digits[-2::-2].translate(_LUHN_DOUBLES)
    return sum(map(int, summands)) % 10 == 0


def _is_cn_id(number: str) -> bool:
    """Whether the checksum is valid: ISO 7064 MOD 11-2, in which X is ten."""
    total = 0
    for digit in digits_of(number):
        total = 2 * total + (10 if digit == "X" else int(digit))
    return total % 11 == 1


# Kind, the fewest digits that it takes, its forms and its check.
_FORMS: tuple[tuple[str, int, re.Pattern[str], Callable[[str], bool]], ...] = (
    ("phone", 9, _PHONE, bool),
    ("card", 13, _CARD, _is_card),
    ("card", 17, _LONG_CARD, _is_card),
    ("cn_id", 17, _CN_ID, _is_cn_id),
)


def find_numbers(text: str, shape: bytes, kinds: Collection[str], hits: list[Hit]) -> None:
    for run in _DIGIT_RUN.finditer(shape):
        start, end = run.span()
        run_shape = run[0]
        if run_shape in _DATE_SHAPES and text.startswith(("19", "20"), start):
            continue
        digits = run_shape.count(b"0")
        found_here: list[Hit] = []
        if "iban" in kinds and (account := iban_around(text, shape, start)):
            found_here.append((*account, "iban"))
        if "ssn" in kinds and (digits == 9 or b"0-00-0000" in run_shape or run_shape.startswith(_SSN_SHAPES)):
            found_here += _ssns(text, start, end)
        for kind, fewest_digits, pattern, is_valid in _FORMS:
            if digits < fewest_digits or kind not in kinds:
                continue
            # The margins take in a leading "(+" and what _END looks at.
            position = start - 2 if start > 2 else 0
            while end - position >= fewest_digits and (found := pattern.search(text, position, end + 8)):
                if is_valid(found[0]) and not _is_other_number(text, found):
                    found_here.append((*found.span(), kind))
                    position = found.end()
                else:
                    position = found.start() + 1
        hits += found_here
        if (
            "phone" in kinds
            and not (found_here and min(found_here)[0] <= start)
            and (found := _ANY_PHONE.match(text, start))
            and _PHONE_LABEL.search(_label(text, start))
        ):
            hits.append((start - (text[start - 1] in "(+"), found.end(), "phone"))


def _label(text: str, position: int) -> str:
    """The last few words before a number, in lower case."""
    words = _REVERSED_LABEL.match(text[max(0, position - _MAX_LABEL_LENGTH) : position].lower()[::-1])
    return words["label"][::-1] if words else ""


def _follows_product_label(text: str, position: int) -> bool:
    before = text[position - 20 : position] if position > 20 else " " + text[:position]
    return before.lower().rstrip(" :：=.#").endswith(_PRODUCT_LABELS)


def _is_other_number(text: str, found: re.Match[str]) -> bool:
    """Whether what stands around a match shows it to be a serial number or a quantity."""
    number = found[0]
    if number[0] in "+(":
        return False
    if not number.isdigit():
        return _follows_product_label(text, found.start())
    label = _label(text, found.start())
    if _SERIAL_LABEL.search(label):
        return True
    return len(number) == 11 and bool(
        int(number) % _MEBIBYTE == 0 or _UNIT.match(text, found.end()) or _FIGURE_LABEL.search(label)
    )


def _ssns(text: str, start: int, end: int) -> Iterator[Hit]:
    """The social security numbers in a digit run. With no checksum, they need hyphens or a label."""
    for found in _SSN.finditer(text, start, end + 8):
        label = _label(text, found.start())
        if _SSN_LABEL.search(label) or (
            found["gap"] == "-"
            and not (_follows_product_label(text, found.start()) or _SERIAL_LABEL.search(label))
        ):
            yield *found.span(), "ssn"
