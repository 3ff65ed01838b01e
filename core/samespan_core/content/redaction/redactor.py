"""The public `Redactor`, and the three ways in which the core applies one."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NoReturn

from samespan_core.content.redaction.policy import KINDS, Policy, build_policy
from samespan_core.content.redaction.text import NO_LIMIT, redact
from samespan_core.content.redaction.values import ValueCleaner, clean_named_arguments


class Redactor:
    """Says what to take out of captured content, and what to put in its place. Immutable.

    Args:
        kinds: The built-in kinds to find, as a list or a comma-separated string, or "none".
            They are email, phone, card, iban, ssn, cn_id and secret.
        patterns: More to find: a name for the marker, and its regular expression.
        keys: More keys whose values are secret. Case, spaces, "_" and "-" do not count.
        function: Gets each string after the patterns, and returns the string to export.
            If it raises, the content is dropped.
        replace: "marker" gives `[REDACTED:phone]`, "mask" gives `138****1234`, and "hash" gives a
            marker with a keyed hash, so that equal values can be matched.
        hash_key: The secret for hashes, at least 16 bytes long.
        tool_arguments: For a tool's name, or "*" for every tool, the arguments to "hash" or "drop".

    Raises:
        ValueError: An argument is not one of its allowed values.
    """

    _policy: Policy

    def __init__(
        self,
        kinds: str | Iterable[str] = KINDS,
        *,
        patterns: Mapping[str, str | re.Pattern[str]] | None = None,
        keys: Iterable[str] | None = None,
        function: Callable[[str], str] | None = None,
        replace: Literal["marker", "mask", "hash"] = "marker",
        hash_key: str | bytes | None = None,
        tool_arguments: Mapping[str, Mapping[str, Literal["hash", "drop"]]] | None = None,
    ) -> None:
        policy = build_policy(kinds, patterns, keys, function, replace, hash_key, tool_arguments)
        object.__setattr__(self, "_policy", policy)

    def redact(self, text: str) -> str:
        """Return `text` with each match replaced."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {type(text).__name__}")
        return redact(text, self._policy, NO_LIMIT)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Redactor is immutable: make a new one")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("a Redactor is immutable: make a new one")

    def __repr__(self) -> str:
        # Names only: a pattern or a function's bound arguments can spell out a secret.
        policy = self._policy
        shown = {
            "patterns": [name for name, _ in policy.patterns],
            "keys": policy.keys and sorted(policy.keys.names),
            "function": policy.function and ...,
            "replace": policy.replace,
            "tool_arguments": policy.tool_arguments,
        }
        kinds = [kind for kind in KINDS if kind in policy.kinds]
        rest = "".join(f", {name}={value!r}" for name, value in shown.items() if value)
        return f"Redactor(kinds={kinds!r}{rest})"


def with_blob_limit(redactor: Redactor, max_blob_bytes: int) -> Redactor:
    """A copy of `redactor` that also replaces any larger inline media with a marker."""
    copy = Redactor()
    object.__setattr__(copy, "_policy", dataclasses.replace(redactor._policy, max_blob_bytes=max_blob_bytes))
    return copy


def clean_text(text: str, redactor: Redactor, limit: int) -> str:
    """`text` redacted and free of surrogates: all of it, or a prefix that is longer than `limit`."""
    return redact(text, redactor._policy, limit if limit > 0 else 0)


def clean_value(value: object, redactor: Redactor, limit: int) -> Any:
    """`value` as redacted JSON data. If members were left out, it encodes to more than `limit`."""
    return ValueCleaner(redactor._policy, limit).clean(value)


def clean_arguments(tool_name: str, arguments: object, redactor: Redactor, limit: int) -> Any:
    """Like `clean_value`, and the redactor's rules for this tool's named arguments apply."""
    policy = redactor._policy
    if policy.tool_arguments and (rules := policy.argument_rules(tool_name)):
        return clean_named_arguments(arguments, policy, limit, rules)
    return ValueCleaner(policy, limit).clean(arguments)
