"""The span of a call through a plain client: one that no framework's model class has opened a span for."""

from typing import Any

from samespan.providers import requested_calls
from samespan.providers.formats.reply import Reply
from samespan_core.base.framework import CUSTOM, Framework
from samespan_core.hooks import Reader
from samespan_core.operations import EmbeddingCall, ModelCall, current_operation, running
from samespan_core.operations.client import ClientCall, is_in_foreign_call

EMBEDDINGS = "embeddings"
TEXT_COMPLETION = "text_completion"
CHAT = "chat"


def needs_span(operation: str | None) -> bool:
    """Whether a request is for a model, and is not part of a call that has its span already."""
    return operation is not None and running(EmbeddingCall if operation == EMBEDDINGS else ModelCall) is None


class PlainCall(Reader[ClientCall]):
    """Opens and ends the span. The tap's hooks, which run inside it, read the request and the reply."""

    def open(self, operation: str, model: Any, provider: str | None, url: object, stream: bool) -> ClientCall:
        """For `start`. `operation` is `CHAT`, `TEXT_COMPLETION` or `EMBEDDINGS`."""
        model = model if isinstance(model, str) else None
        # A second span inside another instrumentor's would double the tokens in every backend.
        common: dict[str, Any] = {"provider": provider, "url": url, "only_counts": is_in_foreign_call()}
        if operation == EMBEDDINGS:
            return EmbeddingCall(_framework(), model, **common)
        return ModelCall(
            _framework(), model, stream=stream, text_completion=operation == TEXT_COMPLETION, **common
        )

    def on_leave(self) -> None:
        """A consumer that has seen the finish reason has cancelled nothing."""
        wire = self.operation.wire
        if wire is None or not wire.finish_reasons or not all(wire.finish_reasons):
            super().on_leave()

    def on_end(self) -> None:
        call, reply = self.operation, self.operation.wire
        if isinstance(call, ModelCall) and isinstance(reply, Reply) and reply.output is not None:
            if call.wants_content:
                call.record_output(reply.output.messages(len(reply.finish_reasons)))
            if reply.called_tools:
                requested_calls.remember(call, reply.output.tool_requests())
            reply.output = None


def _framework() -> Framework:
    """That of the graph node or tool which makes the call."""
    outer = current_operation()
    return CUSTOM if outer is None or outer.ended else outer.framework
