"""What stands in the place of a match: a marker, a partial mask or a keyed hash."""

import hmac

from samespan_core.content.redaction import iban
from samespan_core.content.redaction.decoding import decoded_value
from samespan_core.content.redaction.folding import fold_unusual
from samespan_core.content.redaction.numbers import NUMBER_KINDS, digits_of
from samespan_core.content.redaction.policy import Policy


def marker(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def keyed_hash(kind: str, value: str, key: bytes) -> str:
    digest = hmac.digest(key, value.encode(errors="surrogatepass"), "sha256")
    return f"[REDACTED:{kind}#{digest[:8].hex()}]"


def replacement(kind: str, value: str, policy: Policy) -> str:
    if policy.replace != "marker" and (kind == "email" or kind in NUMBER_KINDS):
        value = decoded_value(value)
    if policy.replace == "hash":
        return keyed_hash(kind, _canonical(kind, value), policy.hash_key)
    if policy.replace == "mask":
        if kind == "email" and "@" in value:
            local, _, domain = value.rpartition("@")
            return f"{local[0] if len(local) > 2 else ''}***@{domain}"
        if kind in NUMBER_KINDS:
            return _mask_digits(kind, value)
    return marker(kind)


def _canonical(kind: str, value: str) -> str:
    if kind == "email":
        return fold_unusual(value).lower()
    if kind == "iban":
        return iban.compact(fold_unusual(value))
    if kind not in NUMBER_KINDS:
        return value
    digits = digits_of(fold_unusual(value))
    return digits[-11:] if kind == "phone" and _is_china_mobile(digits) else digits


def _is_china_mobile(digits: str) -> bool:
    return len(digits) >= 11 and digits[:-11] in ("", "86", "0086") and "13" <= digits[-11:-9] <= "19"


def _mask_digits(kind: str, value: str) -> str:
    places = [index for index, character in enumerate(value) if character.isalnum()]
    if kind == "phone" and not value.startswith("+1") and _is_china_mobile(digits_of(value)):
        hidden = places[-8:-4]
    else:
        hidden = places[: -4 if len(places) >= 10 else -2]
    masked = list(value)
    for index in hidden:
        masked[index] = "*"
    return "".join(masked)
