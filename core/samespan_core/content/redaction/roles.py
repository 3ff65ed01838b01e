"""The role of a value in structured data: what its key and that key's neighbours say about it.

A role is a kind (`secret`, `phone`, `ssn`), a possible secret, a `figure`, `media`, a `media block`, or a
place in a JSON Schema.
"""

from functools import lru_cache
from typing import NamedTuple

from samespan_core.content.redaction import media
from samespan_core.content.redaction.names import MAX_NAME_LENGTH, normalize_name, number_role, secret_role
from samespan_core.content.redaction.objects import Fields
from samespan_core.content.redaction.policy import Policy

MEDIA_ROLES = ("media", "media block")
# The kind that must be switched on for each role to count.
_KIND_OF_ROLE = {
    **dict.fromkeys(("secret", "possible_password", "possible_key"), "secret"),
    **dict.fromkeys(("phone", "figure"), "phone"),
    "ssn": "ssn",
}
_ENTRY_NAME_KEYS = ("name", "Name", "key", "Key", "ParameterKey")
_STRUCTURAL_ROLES = {"value": "value", "parametervalue": "value", "properties": "properties"}
_MAX_NEIGHBOURS = 16
_SCHEMA_WORDS = ("type", "anyOf", "oneOf", "allOf", "$ref", "description", "title")
_SCHEMA_SAMPLES = ("default", "const", "enum", "examples")


class Key(NamedTuple):
    """A mapping's key, classified."""

    normalized: str
    role: str | None
    """What the key alone suggests. `value_role` decides."""
    is_plain: bool
    """Whether it is too short and simple for a built-in finder to match anything in it."""


@lru_cache(maxsize=1024)
def read_key(key: str) -> Key:
    name = key[-MAX_NAME_LENGTH:].lower()
    role = secret_role(name) or media.media_key(name) or number_role(name) or _STRUCTURAL_ROLES.get(name)
    is_plain = len(key) < 16 and key.isascii() and key.replace("_", "").isalpha()
    return Key(normalize_name(key), "secret" if role == "password" else role, is_plain)


def value_role(key: Key, value: object, fields: Fields, outer_role: str | None, policy: Policy) -> str | None:
    """The role of one member of `fields`, which has the role `outer_role`."""
    role = key.role
    if policy.keys is not None and key.normalized in policy.keys.names:
        role = "secret"
    elif role in _KIND_OF_ROLE:
        role = role if _KIND_OF_ROLE[role] in policy.kinds else None
    elif role == "value":
        role = outer_role if outer_role == "media" else _entry_role(fields, policy)  # Ollama's Image.
    elif role in ("media", "data") and policy.max_blob_bytes is not None:
        is_block = media.is_media_block(_neighbours(fields))
        role = "media block" if is_block else role
    # In a tool's schema, "password" names a parameter. Only its sample values are secret.
    if role == "secret" and outer_role == "properties" and _is_schema(value):
        return "secret schema"
    if outer_role == "secret schema" and key.normalized in _SCHEMA_SAMPLES:
        return "secret"
    return role


def names_secret(value: object, policy: Policy) -> bool:
    """Whether a value is itself the name of a secret, as a header's or an option's may be."""
    if type(value) is not str or len(value) > MAX_NAME_LENGTH or " " in value or "secret" not in policy.kinds:
        return False
    return secret_role(value.lower()) in ("password", "secret")


def _entry_role(fields: Fields, policy: Policy) -> str | None:
    """The role of the value in `{"name": "DB_PASSWORD", "value": …}`."""
    names = map(_neighbours(fields).get, _ENTRY_NAME_KEYS)
    return "secret" if any(names_secret(name, policy) for name in names) else None


def _neighbours(fields: Fields) -> dict[str, object]:
    return {key: value for key, value in fields.pairs[:_MAX_NEIGHBOURS] if type(key) is str}


def _is_schema(value: object) -> bool:
    return type(value) is dict and any(word in value for word in _SCHEMA_WORDS)
