"""What model and embedding calls share: a provider, two reports of its reply, and tokens."""

import sys
from collections.abc import Callable

from opentelemetry.context import Context, get_value
from opentelemetry.trace import SpanKind, get_current_span

from samespan_core.base.framework import Framework
from samespan_core.base.labels import label
from samespan_core.operations import errors
from samespan_core.operations.base import MAX_NAME_BYTES, Attributes, Operation, current_operation
from samespan_core.operations.endpoints import endpoint_attributes
from samespan_core.operations.response import Response, Tokens, failure_code
from samespan_core.operations.usage import billed_tokens, usage_attributes

METRIC_KEYS = (
    "gen_ai.operation.name",
    "gen_ai.provider.name",
    "gen_ai.request.model",
    "gen_ai.response.model",
    "server.address",
    "server.port",
)
_GENAI_UTIL = "opentelemetry.util.genai.invocation"
_GENAI_UTIL_KEYS = ("CLIENT_INFERENCE_CONTEXT_KEY", "CLIENT_EMBEDDING_CONTEXT_KEY")
_OURS = ".set_by_samespan"
_CALL_MARKS = (
    ("gen_ai.operation.name", ("chat", "text_completion", "generate_content", "embeddings")),
    ("llm.request.type", ("chat", "completion", "embedding")),
    ("openinference.span.kind", ("LLM", "EMBEDDING")),
)
_PROVIDER = "gen_ai.provider.name"


def is_in_foreign_call() -> bool:
    """Whether the current span is another instrumentor's, for a model or embedding call."""
    span, ours = get_current_span(), current_operation()
    if ours is not None and ours.span is span:
        return False
    if not span.is_recording():
        return _GENAI_UTIL in sys.modules and not span.get_span_context().trace_flags.sampled and _is_marked()
    attributes = getattr(span, "attributes", None) or {}
    return any(attributes.get(key) in values for key, values in _CALL_MARKS)


def _is_marked() -> bool:
    """A span that is not sampled has no attributes, but OpenTelemetry's instrumentors mark the context."""
    keys = (getattr(sys.modules[_GENAI_UTIL], name, "") for name in _GENAI_UTIL_KEYS)
    return any(get_value(key) is not None and get_value(f"{key}{_OURS}") is None for key in keys)


class ClientCall(Operation):
    """A call to a provider. The adapter fills in `response`, and the tap `wire`, which wins if both know."""

    cache_hit = False
    """The reply came from the framework's own cache, so no token was used."""
    trusts_response = False
    """`response` is the user's own word, and wins over `wire`."""
    may_be_estimated = False
    """The framework's counts came through a library that makes up missing ones, so only `replies` count."""
    wire: Response | None = None
    """The latest of `replies`, or an empty one from the moment when a request leaves."""
    read_error: Callable[[Response, BaseException], None] | None = None
    """Set by the tap. Marks the reply as failed if an exception stands for a failure inside an HTTP 200."""

    status_of: Callable[[BaseException], str | None] | None = None
    """Set by the tap, for a library whose exceptions carry HTTP statuses that no server sent."""

    _genai_util_names: tuple[str, str]
    _tokens: Tokens | None = None
    _delegated = False

    def __init__(
        self,
        framework: Framework,
        operation: str,
        model: str | None,
        attributes: Attributes,
        provider: str | None,
        url: object,
        start_time: int | None,
        parent_context: Context | None,
        conversation_id: object = None,
    ) -> None:
        self.response, self._provider = Response(), provider
        self.replies: dict[object, Response] = {}
        """What the tap saw, by whatever tells requests apart. They may overlap, and all were paid for."""
        attributes.update(endpoint_attributes(provider, url))
        if model:
            model = attributes["gen_ai.request.model"] = label(model, MAX_NAME_BYTES)
        super().__init__(
            framework,
            operation,
            model,
            attributes,
            kind=SpanKind.CLIENT,
            conversation_id=conversation_id,
            start_time=start_time,
            parent_context=parent_context,
            context_values=self._suppress_genai_util() if _GENAI_UTIL in sys.modules else None,
        )
        if isinstance(self.parent, type(self)):
            self.parent._delegated = True

    def reaches(self, url: object, provider: str) -> None:
        """The tap saw where the request really goes. `provider` counts if the adapter named none."""
        for key, value in endpoint_attributes(self._provider or provider, url).items():
            if key in self._end_attributes or self._start_attributes.get(key) != value:
                self._end_attributes[key] = value

    def routed_to(self, model: str, provider: str) -> None:
        """A library that serves many providers has chosen who is asked, and for which model."""
        self._provider = provider
        self._end_attributes |= endpoint_attributes(provider, None)
        model = self._end_attributes["gen_ai.request.model"] = label(model, MAX_NAME_BYTES)
        self.span.update_name(f"{self._start_attributes['gen_ai.operation.name']} {model}")

    def add_reply(self, key: object, reply: Response) -> None:
        self.replies[key] = self.wire = reply

    def _suppress_genai_util(self) -> dict[str, object] | None:
        """The context value under which OpenTelemetry's own GenAI instrumentations make no second span."""
        module = sys.modules[_GENAI_UTIL]
        key, data = (getattr(module, name, None) for name in self._genai_util_names)
        return {key: data(), f"{key}{_OURS}": True} if key and data else None

    def _conclude(self) -> None:
        if self.error_type is None and (self.error is None or errors.is_cancellation(self.error)):
            self.error_type = self._reported_failure()
        super()._conclude()

    def _error_type_of(self, error: BaseException) -> str:
        if self.read_error is not None and self.wire is not None:
            for link in errors.chain(error, implicit=False):
                self.read_error(self.wire, link)
        status_of = self.status_of or errors.http_status
        return self._reported_failure() or status_of(error) or errors.class_name(error)

    def _reported_failure(self) -> str | None:
        reply = self.wire if self.wire is not None and self.wire.finish_reasons else self.response
        return failure_code(reply) if reply.finish_reasons else None

    def _complete_reply(self) -> tuple[Response, Response]:
        """Record the model and the tokens. Gives the two reports of the reply, the more trusted first."""
        first, second = self.wire or self.response, self.response
        if self.trusts_response:
            first, second = second, first
        at_end = self._end_attributes
        if model := first.model or second.model:
            at_end["gen_ai.response.model"] = label(model, MAX_NAME_BYTES)
        if self.cache_hit:
            at_end["samespan.cache.hit"] = True
        elif not self._delegated:
            if self.may_be_estimated and not self.trusts_response:
                self.response.tokens = None
            self._tokens = billed_tokens(self.replies.values(), self.response, self.trusts_response)
            if self._tokens is not None:
                provider = at_end.get(_PROVIDER) or self._start_attributes.get(_PROVIDER)
                at_end |= usage_attributes(self._tokens, self.replies.values() or (self.response,), provider)
        self.replies = {}
        return first, second
