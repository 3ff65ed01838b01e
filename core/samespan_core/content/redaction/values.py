"""Turns any value into redacted JSON data, in one bounded pass."""

import base64
import json
import math
from collections.abc import Mapping
from typing import Any

from samespan_core.content.redaction import media
from samespan_core.content.redaction.heuristics import looks_like
from samespan_core.content.redaction.numbers import has_form_of
from samespan_core.content.redaction.objects import Fields, Items, read
from samespan_core.content.redaction.policy import Policy
from samespan_core.content.redaction.replacement import keyed_hash, marker, replacement
from samespan_core.content.redaction.roles import MEDIA_ROLES, names_secret, read_key, value_role
from samespan_core.content.redaction.text import redact

# Protobuf parsers refuse messages nested over 100 deep, and a level of structured content takes three.
MAX_DEPTH = 24
_MIN_PHONE_NUMBER = 10**6
_MIN_CARD_NUMBER = 10**12
_MAX_KEY_LENGTH = 200
_LONG_TEXT_LENGTH = 1000
_MAX_HASHED_LENGTH = 65536
_NO_REDACTION = Policy()


class ValueCleaner:
    """Converts one value to redacted JSON data, in one pass.

    `remaining` falls by no more than the encoded result grows, and members are left out only once it is
    below zero. So an incomplete result is always longer than the limit.
    """

    def __init__(self, policy: Policy, limit: int, argument_rules: Mapping[str, str] | None = None) -> None:
        self.remaining = max(limit, 0)
        self._policy = policy
        self._max_blob_bytes = policy.max_blob_bytes or 0
        self._argument_rules = argument_rules or {}
        self._ancestors: list[int] = []
        # A long text may shrink to a marker and so use up none of the limit, however often it is referred to.
        self._long_texts: dict[tuple[int, str | None], tuple[str, str]] = {}
        self._hash_cleaner: ValueCleaner | None = None

    def clean(self, value: object, role: str | None = None) -> Any:
        """`value` as redacted JSON data. `role` is what its key says about it: see the module `roles`."""
        if type(value) is str:
            return self._text(value, role)
        if role in MEDIA_ROLES and type(value) is bytes and 0 < len(value) <= self._max_blob_bytes:
            return self._counted(base64.b64encode(value).decode())
        if id(value) in self._ancestors:
            return self._counted("<cycle>")
        is_too_deep = len(self._ancestors) >= MAX_DEPTH
        # Members that will not be shown use up none of the limit, so copying them would escape the bound.
        hides_members = is_too_deep or role == "secret"
        plain = read(value, 1 if hides_members else max(self.remaining, 0) + len(self._argument_rules) + 1)
        if isinstance(plain, str):
            return self._text(plain, role)
        if plain is None or isinstance(plain, bool):
            self.remaining -= 4
            return plain
        if not isinstance(plain, Fields | Items):
            return self._number(plain, role)
        if role == "secret" and plain[0]:
            return self._counted(marker("secret"))
        if is_too_deep:
            return self._counted("<nested too deeply>")
        self._ancestors.append(id(value))
        self.remaining -= 1
        cleaned = self._fields(plain, role) if isinstance(plain, Fields) else self._items(plain, role)
        self._ancestors.pop()
        return cleaned

    def _counted(self, text: str) -> str:
        """`text`, once its size is taken from `remaining`."""
        self.remaining -= len(text) + 2
        return text

    def _text(self, text: str, role: str | None = None) -> str:
        if len(text) < _LONG_TEXT_LENGTH:
            text = self._redact(text, role) if role else redact(text, self._policy, max(self.remaining, 0))
            self.remaining -= len(text) + 2
            return text
        key = (id(text), role)
        if key not in self._long_texts:
            self._long_texts[key] = (text, self._redact(text, role))
        return self._counted(self._long_texts[key][1])

    def _redact(self, text: str, role: str | None) -> str:
        if role == "argument":
            return keyed_hash(role, text, self._policy.hash_key)
        if role in ("possible_password", "possible_key") and looks_like(role, text[:_LONG_TEXT_LENGTH]):
            role = "secret"
        if (role == "secret" and text) or (role in ("phone", "ssn") and has_form_of(role, text)):
            return replacement(role, text, self._policy)
        if role in MEDIA_ROLES and self._policy.max_blob_bytes is not None:
            blob = media.as_blob(text, in_block=role == "media block")
            if blob and not blob.fits(text, self._max_blob_bytes):
                return media.BLOB_MARKER
            # A short one could still be a secret under a misleading key.
            if blob and len(text) >= _LONG_TEXT_LENGTH:
                return text
        return redact(text, self._policy, max(self.remaining, 0))

    def _number(self, number: float, role: str | None) -> float | str:
        if isinstance(number, int):
            # Python refuses to print a very long integer, and OTLP holds only 64 bits.
            if (bits := number.bit_length()) > 63:
                return self._text(str(number) if bits <= 2000 else f"<{bits}-bit integer>", role)
        elif not math.isfinite(number):
            return self._counted(json.dumps(number))
        whole = number == int(number) and abs(number) < 2**63
        smallest = _MIN_CARD_NUMBER if role in ("figure", "media") else _MIN_PHONE_NUMBER
        if role == "secret" or (whole and (abs(number) >= smallest or self._policy.patterns)):
            digits = str(int(number) if whole else number)
            if (redacted := self._redact(digits, role)) != digits:
                return self._counted(redacted)
        self.remaining -= len(repr(number))
        return number

    def _items(self, items: Items, role: str | None) -> list[Any]:
        cleaned = []
        item_role = role
        for item in items.values:
            if self.remaining < 0:
                break
            cleaned.append(self.clean(item, item_role))
            self.remaining -= 1
            # In a header's pair and in a command's arguments, a value follows its name.
            follows_name = items.ordered and role is None and names_secret(item, self._policy)
            item_role = "possible_password" if follows_name else role
        return cleaned if items.ordered else sorted(cleaned, key=repr)

    def _fields(self, fields: Fields, role: str | None) -> dict[str, Any]:
        cleaned: dict[str, Any] = {}
        policy = self._policy
        for raw_key, value in fields.pairs:
            if self.remaining < 0:
                break
            text = raw_key if type(raw_key) is str else self._key_text(raw_key)
            key = read_key(text[-_MAX_KEY_LENGTH:])
            action = self._argument_rules.get(key.normalized)
            if action == "drop":
                continue
            name = self._counted(text) if key.is_plain and not policy.is_custom else self._text(text)
            # Two keys can redact to one marker, and neither value may be lost.
            while name in cleaned:
                name = f"{name} ({len(cleaned) + 1})"
            self.remaining -= 2
            if action == "hash":
                cleaned[name] = self._hash(value)
            elif key.role or role or policy.keys:
                cleaned[name] = self.clean(value, value_role(key, value, fields, role, policy))
            else:
                cleaned[name] = self.clean(value)
        return cleaned

    def _key_text(self, key: object) -> str:
        if type(key) is bytes:
            return (
                key[:_LONG_TEXT_LENGTH].decode(errors="replace")
                if len(key) <= _LONG_TEXT_LENGTH
                else "<bytes>"
            )
        plain = read(key, 0)
        if isinstance(plain, str):
            return plain
        # The key's own cleaner redacts it, so nothing is cut before it has been scanned.
        cleaner = ValueCleaner(self._policy, self.remaining)
        cleaner._ancestors = self._ancestors
        cleaned = cleaner.clean(key)
        return cleaned if isinstance(cleaned, str) else json.dumps(cleaned, ensure_ascii=False)

    def _hash(self, value: object) -> str:
        plain = value if type(value) is str else read(value, 0)
        if isinstance(plain, str):
            return self._text(plain, "argument")
        self._hash_cleaner = self._hash_cleaner or ValueCleaner(_NO_REDACTION, _MAX_HASHED_LENGTH)
        data = self._hash_cleaner.clean(value)
        if self._hash_cleaner.remaining < 0:
            return self._counted(marker("argument"))
        return self._text(json.dumps(data, sort_keys=True), "argument")


def clean_named_arguments(arguments: object, policy: Policy, limit: int, rules: Mapping[str, str]) -> Any:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return marker("arguments") if arguments.strip() else ""
    if arguments is None or isinstance(read(arguments, 0), Fields):
        return ValueCleaner(policy, limit, rules).clean(arguments)
    # Without names there is no telling which part a rule is meant for.
    return marker("arguments")
