"""The id that a `session()` without one makes."""

import threading
import weakref

from opentelemetry.trace import Span


def id_attributes(conversation_id: str) -> dict[str, str]:
    return {"gen_ai.conversation.id": conversation_id, "session.id": conversation_id}


class FallbackId:
    """The conversation id of the spans that have no other.

    A request's own span starts before the framework names its conversation. So other libraries' spans give
    this id up for the first that a framework names, if they are still open, and later ones start with that.
    """

    def __init__(self, id: str) -> None:
        self.id = id
        self._named: str | None = None
        self._spans: weakref.WeakSet[Span] = weakref.WeakSet()
        self._lock = threading.RLock()

    def for_other_span(self, span: Span) -> str:
        with self._lock:
            if self._named is None:
                self._spans.add(span)
            return self._named or self.id

    def give_way(self, named: str) -> None:
        with self._lock:
            if self._named is not None:
                return
            self._named, spans = named, list(self._spans)
        for span in spans:
            if span.is_recording():
                span.set_attributes(id_attributes(named))
