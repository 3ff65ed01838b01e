"""A redactor's arguments, checked and compiled."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from samespan_core.content.redaction.names import CustomKeys, normalize_name

KINDS = ("email", "phone", "card", "iban", "ssn", "cn_id", "secret")
REPLACEMENTS = ("marker", "mask", "hash")
ARGUMENT_ACTIONS = ("hash", "drop")
EVERY_TOOL = "*"
_MIN_HASH_KEY_BYTES = 16


@dataclass(frozen=True, slots=True)
class Policy:
    """What to find and what to put in its place. The default finds nothing."""

    kinds: frozenset[str] = frozenset()
    patterns: tuple[tuple[str, re.Pattern[str]], ...] = ()
    keys: CustomKeys | None = None
    function: Callable[[str], str] | None = None
    replace: str = "marker"
    hash_key: bytes = field(default=b"", repr=False)
    tool_arguments: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    max_blob_bytes: int | None = None
    """The size of the largest inline media to keep. None leaves media as text."""
    is_custom: bool = False
    """Whether it has patterns or a function of the user's, which must see every string, and see it whole."""

    def argument_rules(self, tool_name: str) -> dict[str, str]:
        """The action for each normalized argument name. A tool's own rule beats one for every tool."""
        return {**self.tool_arguments.get(EVERY_TOOL, {}), **self.tool_arguments.get(tool_name, {})}


def build_policy(
    kinds: object,
    patterns: object,
    keys: object,
    function: Callable[[str], str] | None,
    replace: str,
    hash_key: object,
    tool_arguments: object,
) -> Policy:
    if function is not None and not callable(function):
        raise ValueError("function must be a callable that takes a string and returns one, or None")
    if replace not in REPLACEMENTS:
        raise ValueError(f"replace must be one of {', '.join(REPLACEMENTS)}, not {replace!r}")
    rules = _tool_arguments(tool_arguments)
    hashes = replace == "hash" or any("hash" in actions.values() for actions in rules.values())
    compiled = _patterns(patterns)
    return Policy(
        kinds=_kinds(kinds),
        patterns=compiled,
        keys=_keys(keys),
        function=function,
        replace=replace,
        hash_key=_hash_key(hash_key) if hashes or hash_key is not None else b"",
        tool_arguments=rules,
        is_custom=bool(compiled) or function is not None,
    )


def _kinds(kinds: object) -> frozenset[str]:
    problem = f"kinds must be 'none', or one or more of {', '.join(KINDS)}, not {kinds!r}"
    given = kinds.split(",") if isinstance(kinds, str) else kinds
    if not isinstance(given, Iterable):
        raise ValueError(problem)
    names = {str(name).strip().lower() for name in given} - {""}
    if names == {"none"}:
        return frozenset()
    # A blank string is more likely an unset shell variable than a wish to redact nothing.
    if names.difference(KINDS) or (isinstance(kinds, str) and not names):
        raise ValueError(problem)
    return frozenset(names)


def _patterns(patterns: object) -> tuple[tuple[str, re.Pattern[str]], ...]:
    if patterns is None:
        return ()
    if not isinstance(patterns, Mapping):
        raise ValueError("patterns must map names to regular expressions, as in {'ticket': 'T-[0-9]+'}")
    compiled = []
    for name, pattern in patterns.items():
        if not (isinstance(name, str) and re.fullmatch(r"[\w.-]{1,64}", name)):
            raise ValueError(f"patterns: a name must be 1 to 64 letters, digits, '_', '.' or '-': {name!r}")
        problem = f"patterns[{name!r}] must be a regular expression over text"
        if not isinstance(pattern.pattern if isinstance(pattern, re.Pattern) else pattern, str):
            raise ValueError(problem)
        try:
            compiled.append((name, re.compile(pattern)))
        except (re.error, OverflowError) as error:
            raise ValueError(f"{problem}: {error}") from None
    return tuple(compiled)


def _is_name(name: object) -> bool:
    return isinstance(name, str) and len(name) <= 100 and bool(normalize_name(name))


def _keys(keys: object) -> CustomKeys | None:
    if keys is None:
        return None
    if isinstance(keys, Iterable) and not isinstance(keys, str):
        names = list(keys)
        if all(map(_is_name, names)):
            return CustomKeys.of(names) if names else None
    raise ValueError(
        "keys must be a list of names of 1 to 100 characters, as in ['passport', 'home_address']"
    )


def _hash_key(hash_key: object) -> bytes:
    key = hash_key.encode(errors="surrogatepass") if isinstance(hash_key, str) else hash_key
    if not isinstance(key, bytes) or len(key) < _MIN_HASH_KEY_BYTES:
        raise ValueError(
            f"hash_key must be a secret str or bytes of at least {_MIN_HASH_KEY_BYTES} bytes: "
            "without one, a hashed phone number is found by trying them all"
        )
    return key


def _tool_arguments(tool_arguments: object) -> dict[str, dict[str, str]]:
    if tool_arguments is None:
        return {}
    problem = (
        "tool_arguments must map a tool's name, or '*', to its arguments' names and 'hash' or 'drop', "
        "as in {'send_mail': {'body': 'drop'}}"
    )
    if not isinstance(tool_arguments, Mapping):
        raise ValueError(problem)
    rules = {}
    for tool, actions in tool_arguments.items():
        if not (isinstance(tool, str) and isinstance(actions, Mapping)):
            raise ValueError(problem)
        if not all(_is_name(name) and action in ARGUMENT_ACTIONS for name, action in actions.items()):
            raise ValueError(f"{problem}, not {actions!r}")
        rules[tool] = {normalize_name(name): action for name, action in actions.items()}
    return rules
