"""What model and embedding calls share: a provider, two reports of its reply, and tokens."""

import sys

from opentelemetry.context import Context
from opentelemetry.trace import SpanKind

from samespan_core.base.framework import Framework
from samespan_core.base.labels import label
from samespan_core.operations.base import MAX_NAME_BYTES, Attributes, Operation
from samespan_core.operations.endpoints import endpoint_attributes
from samespan_core.operations.response import Response, Tokens

METRIC_KEYS = (
    "gen_ai.operation.name",
    "gen_ai.provider.name",
    "gen_ai.request.model",
    "gen_ai.response.model",
    "server.address",
    "server.port",
)
_GENAI_UTIL = "opentelemetry.util.genai.invocation"
_TOKEN_KEYS = tuple(
    f"gen_ai.usage.{name}_tokens"
    for name in ("input", "output", "cache_read.input", "cache_write.input", "reasoning.output")
)


class ClientCall(Operation):
    """A call to a provider. The adapter fills in `response`, and the tap `wire`, which wins if both know."""

    cache_hit = False
    """The reply came from the framework's own cache, so no token was used."""
    trusts_response = False
    """`response` is the user's own word, and wins over `wire`."""
    wire: Response | None = None

    _reports_http_status = True
    _genai_util_names: tuple[str, str]
    _earlier_tokens: Tokens | None = None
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
        source: object,
        start_time: int | None,
        parent_context: Context | None,
        conversation_id: object = None,
    ) -> None:
        self.source, self.response, self._provider = source, Response(), provider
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
            if self._start_attributes.get(key) != value:
                self._end_attributes[key] = value

    def _suppress_genai_util(self) -> dict[str, object] | None:
        """The context value under which OpenTelemetry's own GenAI instrumentations make no second span."""
        module = sys.modules[_GENAI_UTIL]
        key, data = (getattr(module, name, None) for name in self._genai_util_names)
        return {key: data()} if key and data else None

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
            self._tokens = tokens = self._counted_tokens()
            for place, count in enumerate(tokens or ()):
                if count or (count == 0 and place < 2):
                    at_end[_TOKEN_KEYS[place]] = count
        return first, second

    def _counted_tokens(self) -> Tokens | None:
        seen = self.wire.tokens.checked() if self.wire and self.wire.tokens else None
        if self._earlier_tokens:
            seen = self._earlier_tokens.plus(seen)
        if seen and not self.trusts_response:
            return seen
        told = self.response.tokens and self.response.tokens.checked()
        if told and seen:
            return Tokens(*(own if own is not None else other for own, other in zip(told, seen, strict=True)))
        return told or seen
