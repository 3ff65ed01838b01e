"""Finds international bank account numbers, by their country's length and ISO 7064 MOD 97-10."""

import re

# From release 101 of SWIFT's IBAN registry.
_COUNTRIES = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_LENGTHS = {country: length for length, countries in _COUNTRIES.items() for country in countries.split()}
_START = re.compile(r"([A-Za-z](?<![A-Za-z0-9].)[A-Za-z]) ?[0-9]{2}")
# The country, the check digits and a bank's letters stand at most this far before the first long number.
_PREFIX_LENGTH = 16


def iban_around(text: str, digit_shape: bytes, number_start: int) -> tuple[int, int] | None:
    """The span of the IBAN, if any, in which a run of digits starts at `number_start`."""
    position = number_start - _PREFIX_LENGTH if number_start > _PREFIX_LENGTH else 0
    # The check digits either start the run, right after the country, or stand before it.
    if not (
        text[number_start - 1 : number_start].isalpha()
        or text[number_start - 3 : number_start].isupper()
        or digit_shape.find(b"00", position, number_start) >= 0
    ):
        return None
    while start := _START.search(text, position, number_start + 2):
        position = start.end()
        if length := _LENGTHS.get(start[1].upper()):
            whole = re.compile(rf"(?:[ -]?[A-Za-z0-9]){{{length}}}(?![A-Za-z0-9])").match(text, start.start())
            if whole and _has_valid_checksum(compact(whole[0])):
                return whole.span()
    return None


def compact(iban: str) -> str:
    return iban.replace(" ", "").replace("-", "").upper()


def _has_valid_checksum(iban: str) -> bool:
    return int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1
