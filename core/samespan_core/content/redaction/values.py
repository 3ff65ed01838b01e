"""Turns any value into redacted JSON data, in one bounded walk."""

import json
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from samespan_core.content.redaction.names import ends_with_phone_name, ends_with_secret_name, squash
from samespan_core.content.redaction.numbers import could_be_phone
from samespan_core.content.redaction.objects import Fields, Items, read
from samespan_core.content.redaction.policy import Policy
from samespan_core.content.redaction.replacement import keyed_hash, marker, replacement
from samespan_core.content.redaction.text import redact

# Protobuf parsers refuse messages nested over 100 deep, and a level of structured content takes three.
MAX_DEPTH = 24
_SMALLEST_PHONE = 10**6
_LONGEST_KEY = 200
_LONG_TEXT = 1000
_HASHED_STRUCTURE_CHARACTERS = 65536
_SCHEMA_WORDS = ("type", "anyOf", "oneOf", "allOf", "$ref", "description", "title")
_SCHEMA_SAMPLES = ("default", "const", "enum", "examples")
_NO_REDACTION = Policy()


@lru_cache(maxsize=1024)
def _read_key(key: str) -> tuple[str, str | None]:
    """A key's squashed spelling, and the kind of value that it announces."""
    lowered = key.lower()
    if ends_with_secret_name(lowered, len(lowered)):
        return squash(key), "secret"
    return squash(key), "phone" if ends_with_phone_name(lowered) else None


class Walk:
    """One pass over one value.

    `room` falls by no more than the encoded result grows, and members are left out only once it is
    below zero. So an incomplete result is always longer than the limit.
    """

    def __init__(self, policy: Policy, limit: int, argument_rules: Mapping[str, str] | None = None) -> None:
        self.room = max(limit, 0)
        self._policy = policy
        self._argument_rules = argument_rules or {}
        self._ancestors: list[int] = []
        # A long text may shrink to a marker and so use up no room, however often it is referred to.
        self._long_texts: dict[tuple[int, str | None], tuple[str, str]] = {}
        self._hashing: Walk | None = None

    def clean(self, value: object, announced: str | None = None) -> Any:
        """`announced` is what the value's key said of it: a kind, or a place in a JSON Schema."""
        if type(value) is str:
            return self._text(value, announced)
        if id(value) in self._ancestors:
            return self._emit("<cycle>")
        is_too_deep = len(self._ancestors) >= MAX_DEPTH
        # Members that will not be shown use up no room, so copying them would escape the bound.
        hides_members = is_too_deep or announced == "secret"
        plain = read(value, 1 if hides_members else max(self.room, 0) + len(self._argument_rules) + 1)
        if isinstance(plain, str):
            return self._text(plain, announced)
        if plain is None or isinstance(plain, bool):
            self.room -= 4
            return plain
        if not isinstance(plain, Fields | Items):
            return self._number(plain, announced)
        if announced == "secret" and plain[0]:
            return self._emit(marker("secret"))
        if is_too_deep:
            return self._emit("<nested too deeply>")
        self._ancestors.append(id(value))
        self.room -= 1
        cleaned = (
            self._fields(plain, announced) if isinstance(plain, Fields) else self._items(plain, announced)
        )
        self._ancestors.pop()
        return cleaned

    def _emit(self, text: str) -> str:
        self.room -= len(text) + 2
        return text

    def _text(self, text: str, announced: str | None = None) -> str:
        if len(text) < _LONG_TEXT:
            return self._emit(self._redact(text, announced))
        key = (id(text), announced)
        if key not in self._long_texts:
            self._long_texts[key] = (text, self._redact(text, announced))
        return self._emit(self._long_texts[key][1])

    def _redact(self, text: str, announced: str | None) -> str:
        if announced == "argument":
            return keyed_hash(announced, text, self._policy.hash_key)
        if (announced == "secret" and text) or (announced == "phone" and could_be_phone(text)):
            return replacement(announced, text, self._policy)
        return redact(text, self._policy, max(self.room, 0))

    def _number(self, number: float, announced: str | None) -> float | str:
        if isinstance(number, int):
            # Python refuses to print a very long integer, and OTLP holds only 64 bits.
            if (bits := number.bit_length()) > 63:
                return self._text(str(number) if bits <= 2000 else f"<{bits}-bit integer>", announced)
        elif not math.isfinite(number):
            return self._emit(json.dumps(number))
        whole = number == int(number) and abs(number) < 2**63
        if announced == "secret" or (whole and (abs(number) >= _SMALLEST_PHONE or self._policy.patterns)):
            digits = str(int(number) if whole else number)
            if (redacted := self._redact(digits, announced)) != digits:
                return self._emit(redacted)
        self.room -= len(repr(number))
        return number

    def _items(self, items: Items, announced: str | None) -> list[Any]:
        cleaned = []
        for item in items.values:
            if self.room < 0:
                break
            cleaned.append(self.clean(item, announced))
            self.room -= 1
        return cleaned if items.ordered else sorted(cleaned, key=repr)

    def _fields(self, fields: Fields, announced: str | None) -> dict[str, Any]:
        cleaned: dict[str, Any] = {}
        for raw_key, value in fields.pairs:
            if self.room < 0:
                break
            key = self._key_text(raw_key)
            squashed, kind = _read_key(key[-_LONGEST_KEY:])
            action = self._argument_rules.get(squashed)
            if action == "drop":
                continue
            name = self._text(key)
            # Two keys can redact to one marker, and neither value may be lost.
            while name in cleaned:
                name = f"{name} ({len(cleaned) + 1})"
            self.room -= 2
            if action == "hash":
                cleaned[name] = self._hash(value)
            else:
                cleaned[name] = self.clean(value, self._announce(key, squashed, kind, value, announced))
        return cleaned

    def _announce(
        self, key: str, squashed: str, kind: str | None, value: object, outer: str | None
    ) -> str | None:
        if self._policy.keys is not None and squashed in self._policy.keys.squashed:
            kind = "secret"
        elif kind not in self._policy.kinds:
            kind = None
        # In a tool's schema, "password" names a parameter. Only its sample values are secret.
        if kind == "secret" and outer == "properties" and _is_schema(value):
            return "secret schema"
        if outer == "secret schema" and key in _SCHEMA_SAMPLES:
            return "secret"
        return kind or ("properties" if key == "properties" else None)

    def _key_text(self, key: object) -> str:
        if type(key) is str:
            return key
        if type(key) is bytes:
            return key[:_LONG_TEXT].decode(errors="replace") if len(key) <= _LONG_TEXT else "<bytes>"
        plain = read(key, 0)
        if isinstance(plain, str):
            return plain
        # The key's own walk redacts it, so nothing is cut before it has been scanned.
        walk = Walk(self._policy, self.room)
        walk._ancestors = self._ancestors
        cleaned = walk.clean(key)
        return cleaned if isinstance(cleaned, str) else json.dumps(cleaned, ensure_ascii=False)

    def _hash(self, value: object) -> str:
        plain = value if type(value) is str else read(value, 0)
        if isinstance(plain, str):
            return self._text(plain, "argument")
        self._hashing = self._hashing or Walk(_NO_REDACTION, _HASHED_STRUCTURE_CHARACTERS)
        data = self._hashing.clean(value)
        if self._hashing.room < 0:
            return self._emit(marker("argument"))
        return self._text(json.dumps(data, sort_keys=True), "argument")


def _is_schema(value: object) -> bool:
    return type(value) is dict and any(word in value for word in _SCHEMA_WORDS)


def clean_named_arguments(arguments: object, policy: Policy, limit: int, rules: Mapping[str, str]) -> Any:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return marker("arguments") if arguments.strip() else ""
    if arguments is None or isinstance(read(arguments, 0), Fields):
        return Walk(policy, limit, rules).clean(arguments)
    # Without names there is no telling which part a rule is meant for.
    return marker("arguments")
