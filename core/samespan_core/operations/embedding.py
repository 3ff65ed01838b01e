"""One call to an embedding model."""

from samespan_core.base.framework import Framework
from samespan_core.config.metrics import Instruments
from samespan_core.operations.client import METRIC_KEYS, ClientCall
from samespan_core.operations.response import Response, Tokens


class EmbeddingCall(ClientCall):
    """A call to an embedding model. Its tokens count towards the totals. The texts are never recorded."""

    dimensions: int | None = None
    """The length of the vectors that came back."""

    _exception_event = "gen_ai.client.embeddings.exception"
    _genai_util_names = ("CLIENT_EMBEDDING_CONTEXT_KEY", "EmbeddingData")

    def __init__(
        self,
        framework: Framework,
        model: str | None,
        *,
        provider: str | None = None,
        url: object = None,
        only_counts: bool = False,
    ) -> None:
        self._only_counts = only_counts
        super().__init__(framework, "embeddings", model, {}, provider, url, None, None)

    def batch_answered(self, model: str | None, input_tokens: int | None) -> None:
        """The tap saw one of the call's replies. Batches may run at once, so each is added as it comes."""
        reply = Response()
        reply.model, reply.tokens = model, Tokens(input_tokens)
        self.add_reply(reply, reply)

    def _complete(self, succeeded: bool) -> None:
        self._complete_reply()
        self._end_attributes.pop("gen_ai.usage.output_tokens", None)
        if self.dimensions:
            self._end_attributes["gen_ai.embeddings.dimension.count"] = self.dimensions
        if self._tokens:
            self._count(self._tokens.input, None, 0, 0)

    def _measure(self, instruments: Instruments, seconds: float) -> None:
        if self._delegated:
            return
        attributes = self._metric_attributes(*METRIC_KEYS, "error.type")
        instruments.embedding_duration.record(seconds, attributes, self.context)
        if self._tokens and self._tokens.input:
            instruments.embedding_input.record(self._tokens.input, attributes, self.context)
