"""AutoGen's classes and their default names, recognised without importing them."""

import inspect
from typing import Any

from samespan_core.hooks import Classes, cached_by_class

CLASSES = Classes("autogen_core.", "autogen_agentchat.", "autogen_ext.")
is_a = CLASSES.is_a
is_overridden = cached_by_class(CLASSES.is_overridden)


def text_of(owner: object, field: str) -> str | None:
    """An attribute if it is a string. The program's own property may raise, and that must cost no span."""
    try:
        text = getattr(owner, field, None)
    except Exception:
        return None
    return text if isinstance(text, str) else None


def unless_default(owner: Any, field: str) -> str | None:
    """An agent's or team's name or description, or None if it is AutoGen's default."""
    text = text_of(owner, field)
    return None if text in _defaults(type(owner), field) else text


@cached_by_class
def _defaults(kind: type, field: str) -> frozenset[str]:
    found = []
    for members in map(vars, filter(CLASSES.is_own, kind.__mro__)):
        constants = (name for name in members if name.startswith("DEFAULT_") and name.endswith(field.upper()))
        found += [members[name] for name in constants]
        if "__init__" in members:
            parameter = inspect.signature(members["__init__"]).parameters.get(field)
            found.append(parameter and parameter.default)
    return frozenset(value for value in found if isinstance(value, str))
