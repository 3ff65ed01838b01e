"""`session()`: says which conversation the operations inside it belong to."""

import uuid
from collections.abc import Mapping
from dataclasses import replace

from opentelemetry import baggage
from opentelemetry.context import Context

from samespan_core.base.labels import label
from samespan_core.context.current import Block, Scope

_BAGGAGE_KEY = "gen_ai.conversation.id"
_MOST_ID_BYTES = 1024
# Where a context keeps its baggage. Most have none, and asking the API costs more than this look.
(_BAGGAGE_PLACE,) = baggage.set_baggage(_BAGGAGE_KEY, "", Context())


def session(
    id: str | int | uuid.UUID | None = None,
    *,
    user_id: str | int | uuid.UUID | None = None,
    attributes: Mapping[str, object] | None = None,
    propagate: bool = False,
) -> Block[str]:
    """A `with` or `async with` block whose spans carry one conversation id. It gives that id.

    Args:
        id: The conversation's id. Without one, a new id is made.
        user_id: Exported as `user.id`.
        attributes: Set on every span, as they are. An inner session adds to those of an outer one.
        propagate: Put the id into baggage. Instrumented HTTP clients then send it to every server
            that they call, the model's vendor included.
    """
    if attributes is not None and not isinstance(attributes, Mapping):
        raise TypeError(f"attributes must be a mapping, not {type(attributes).__name__}")
    values = {**(attributes or {}), **({} if user_id is None else {"user.id": label(user_id)})}
    exportable = {
        label(key): _exportable(value) for key, value in values.items() if key and value is not None
    }
    return _Session(conversation_id(id) or uuid.uuid4().hex, exportable, propagate)


def conversation_id(value: object) -> str | None:
    return None if value is None else label(value, _MOST_ID_BYTES) or None


def id_in_baggage(context: Context) -> str | None:
    entries = baggage.get_all(context) if _BAGGAGE_PLACE in context else None
    return conversation_id(entries.get(_BAGGAGE_KEY) or entries.get("session.id")) if entries else None


class _Session(Block[str]):
    def __init__(self, id: str, attributes: Mapping[str, object], propagate: bool) -> None:
        self._id, self._attributes, self._propagate = id, attributes, propagate

    def _enter(self, scope: Scope, context: Context) -> tuple[Scope, Context, str]:
        if self._propagate:
            context = baggage.set_baggage(_BAGGAGE_KEY, self._id, context)
        attributes = {**scope.attributes, **self._attributes}
        return replace(scope, session_id=self._id, attributes=attributes), context, self._id


def _exportable(value: object) -> object:
    if not isinstance(value, list | tuple):
        return _scalar(value)
    members = tuple(map(_scalar, value))
    return members if len(set(map(type, members))) < 2 else tuple(map(label, members))


def _scalar(value: object) -> object:
    fits = type(value) in (bool, float) or (type(value) is int and value.bit_length() < 64)
    return value if fits else label(value)
