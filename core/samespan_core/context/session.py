"""`session()`: says which conversation the operations inside it belong to."""

import uuid
from collections.abc import Mapping
from dataclasses import replace

from opentelemetry import baggage
from opentelemetry.context import Context

from samespan_core.base.labels import label
from samespan_core.base.session_attributes import remember_session_attributes
from samespan_core.context.conversation import BAGGAGE_KEY, conversation_id, inherited_id
from samespan_core.context.current import Block, Scope
from samespan_core.context.fallback_id import FallbackId
from samespan_core.context.session_spans import mark_other_spans


def session(
    id: str | int | uuid.UUID | None = None,
    *,
    user_id: str | int | uuid.UUID | None = None,
    attributes: Mapping[str, object] | None = None,
    propagate: bool = False,
) -> Block[str]:
    """A `with` or `async with` block whose spans carry one conversation id. It gives that id.

    Args:
        id: The conversation's id. Without one, that of an outer session, the framework or the caller stands,
            and a new id is made for the spans that have none of those.
        user_id: Exported as `user.id`.
        attributes: Set on every span, whoever makes it. An inner session adds to those of an outer one.
        propagate: Put the id into baggage. Instrumented HTTP clients then send it to every server
            that they call, the model's vendor included.
    """
    if attributes is not None and not isinstance(attributes, Mapping):
        raise TypeError(f"attributes must be a mapping, not {type(attributes).__name__}")
    values = {**(attributes or {}), **({} if user_id is None else {"user.id": label(user_id)})}
    exportable = {
        label(key): _exportable(value) for key, value in values.items() if key and value is not None
    }
    return _Session(conversation_id(id), exportable, propagate)


class _Session(Block[str]):
    def __init__(self, id: str | None, attributes: Mapping[str, object], propagate: bool) -> None:
        self._id, self._attributes, self._propagate = id, attributes, propagate
        self._new_id = id or uuid.uuid4().hex

    def _enter(self, scope: Scope, context: Context) -> tuple[Scope, Context, str]:
        given = self._id or scope.session_id
        fallback = None if given else FallbackId(self._new_id)
        attributes = {**scope.attributes, **self._attributes}
        remember_session_attributes(attributes)
        scope = replace(scope, session_id=given, fallback=fallback, attributes=attributes)
        known = inherited_id(scope, context) or self._new_id
        if self._propagate:
            context = baggage.set_baggage(BAGGAGE_KEY, known, context)
        mark_other_spans()
        return scope, context, known


def _exportable(value: object) -> object:
    if not isinstance(value, list | tuple):
        return _scalar(value)
    members = tuple(map(_scalar, value))
    return members if len(set(map(type, members))) < 2 else tuple(map(label, members))


def _scalar(value: object) -> object:
    fits = type(value) in (bool, float) or (type(value) is int and value.bit_length() < 64)
    return value if fits else label(value)
