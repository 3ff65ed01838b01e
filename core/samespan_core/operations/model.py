"""One call to a language model."""

import json
import math
import time
from collections.abc import Iterable, Mapping
from typing import Any

from opentelemetry.context import Context

from samespan_core.base.framework import Framework
from samespan_core.base.labels import label
from samespan_core.base.logs_api import SeverityNumber
from samespan_core.base.messages import Message, Reasoning, Text, ToolDefinition
from samespan_core.config.metrics import Instruments
from samespan_core.operations.agent import AgentRun, nearest_run
from samespan_core.operations.base import MAX_NAME_BYTES
from samespan_core.operations.client import METRIC_KEYS, ClientCall
from samespan_core.operations.request import request_attributes
from samespan_core.operations.response import Response, Tokens, finish_reasons

_NO_TOKENS = Tokens()
_CONTENT_KEYS = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.tool.definitions")
# A histogram record costs several times all else that is done for a chunk.
MAX_GAPS_MEASURED = 64


class ModelCall(ClientCall):
    """A call to a language model. `parameters` are the request's settings, in any provider's words."""

    usage_requested = True
    """False for a stream that has usage only on request, if none was made."""

    _exception_event = "gen_ai.client.inference.exception"
    _genai_util_names = ("CLIENT_INFERENCE_CONTEXT_KEY", "InferenceData")
    _output: list[Message] | None = None

    def __init__(
        self,
        framework: Framework,
        model: str | None,
        *,
        provider: str | None = None,
        url: object = None,
        parameters: Mapping[str, Any] | None = None,
        stream: bool = False,
        json_output: bool = False,
        text_completion: bool = False,
        conversation_id: object = None,
        start_time: int | None = None,
        parent_context: Context | None = None,
        only_counts: bool = False,
    ) -> None:
        self._only_counts = only_counts
        attributes = request_attributes(parameters) if parameters else {}
        if stream:
            attributes["gen_ai.request.stream"] = True
        if json_output:
            attributes["gen_ai.output.type"] = "json"
        self.streamed = stream
        self.chunk_times: list[float] = []
        """The `time.perf_counter()` of each chunk with output in it, as the adapter saw them."""
        self.wire_chunk_times: list[float] = []
        operation = "text_completion" if text_completion else "chat"
        super().__init__(
            framework,
            operation,
            model,
            attributes,
            provider,
            url,
            start_time,
            parent_context,
            conversation_id,
        )
        now = self._signals
        self._has_details = now.content_in_events and (self._recording or now.tracer is None)
        self.wants_content = self.wants_content or self._has_details

    def record_input(self, messages: Iterable[Message], tools: Iterable[ToolDefinition] = ()) -> None:
        """All that the model gets, the system message first."""
        encoder = self._signals.encoder
        if listed := self._read(messages):
            self._set_content("gen_ai.input.messages", encoder.input_messages, listed)
        if definitions := self._read(tools):
            self._set_content("gen_ai.tool.definitions", encoder.tool_definitions, definitions)

    def record_output(self, messages: Iterable[Message]) -> None:
        """One message for each choice. They are exported only if the call completes."""
        self._output = self._read(messages)

    def saw_chunk(self) -> None:
        """A chunk with output in it came, which also shows that the call is streamed."""
        self.chunk_times.append(time.perf_counter())

    def request_sent(self, body: Mapping[str, Any]) -> None:
        """The tap saw a request leave."""
        self.wire = Response()
        self._end_attributes |= request_attributes(body)
        self.streamed = body.get("stream") is True

    def _complete(self, succeeded: bool) -> None:
        at_end = self._end_attributes
        first, second = self._complete_reply()
        if response_id := first.id or second.id:
            at_end["gen_ai.response.id"] = label(response_id, MAX_NAME_BYTES)
        if succeeded and not self.usage_requested and self._tokens is None and not self._delegated:
            at_end["samespan.usage.requested"] = False
        times = self.wire_chunk_times or self.chunk_times
        if times or self.streamed:
            at_end["gen_ai.request.stream"] = True
        if times:
            at_end["gen_ai.response.time_to_first_chunk"] = times[0] - self._started
        called_tools = succeeded and (first.called_tools or second.called_tools)
        reasons = finish_reasons(first.finish_reasons or second.finish_reasons, called_tools)
        if reasons:
            at_end["gen_ai.response.finish_reasons"] = reasons
        output, self._output = self._output, None
        # A reply that ends in a failure has reached the program all the same.
        if output and (succeeded or (self.error is None and self.error_type and reasons)):
            if self.wire is not None and self.wire.reasoning:
                output[0] = _with_reasoning(output[0], "".join(self.wire.reasoning))
            # Backends drop an output message that has no reason.
            encode = self._signals.encoder.output_messages
            self._set_content("gen_ai.output.messages", encode, output, reasons or ("stop",))
        if not self._delegated:
            self._update_agents(reasons)
            tokens = self._tokens or _NO_TOKENS
            self._count(tokens.input, tokens.output, 1, 0)

    def _update_agents(self, reasons: tuple[str, ...]) -> None:
        if (run := nearest_run(self)) is not None:
            run.own_model_calls += 1
        above = self.parent
        while reasons and isinstance(above, AgentRun | ModelCall):
            if isinstance(above, AgentRun):
                above.last_finish_reason = reasons[0]
            above = above.parent

    def _emit_details(self) -> None:
        details = {**self._start_attributes, **self._end_attributes}
        for key in _CONTENT_KEYS:
            if isinstance(details.get(key), str):
                details[key] = json.loads(details[key])
        self._emit("gen_ai.client.inference.operation.details", SeverityNumber.DEBUG, details)
        if not self._signals.content_on_spans:
            for key in (*_CONTENT_KEYS, "samespan.content.truncated"):
                self._end_attributes.pop(key, None)

    def _measure(self, instruments: Instruments, seconds: float) -> None:
        if self._delegated:
            return
        context, plain = self.context, self._metric_attributes(*METRIC_KEYS)
        with_error = (
            {**plain, "error.type": self._end_attributes["error.type"]}
            if "error.type" in self._end_attributes
            else plain
        )
        instruments.model_duration.record(seconds, with_error, context)
        if self.cache_hit:
            return
        tokens = self._tokens or _NO_TOKENS
        instruments.call_input.record(tokens.input or 0, with_error, context)
        instruments.call_output.record(tokens.output or 0, with_error, context)
        # Providers give totals; which of the tokens were text is not known.
        by_modality = {**plain, "gen_ai.token.modality": "unknown"}
        for counter, count, attributes in (
            (instruments.input_tokens, tokens.input, by_modality),
            (instruments.output_tokens, tokens.output, by_modality),
            (instruments.cache_read_tokens, tokens.cache_read, by_modality),
            (instruments.cache_write_tokens, tokens.cache_write, by_modality),
            (instruments.reasoning_tokens, tokens.reasoning, plain),
        ):
            if count:
                counter.add(count, attributes, context)
        if times := self.wire_chunk_times or self.chunk_times:
            instruments.first_chunk.record(times[0] - self._started, plain, context)
            for place in range(1, len(times), math.ceil((len(times) - 1) / MAX_GAPS_MEASURED) or 1):
                instruments.chunk_gap.record(times[place] - times[place - 1], plain, context)


def _with_reasoning(message: Message, reasoning: str) -> Message:
    parts = (Text(message.parts),) if isinstance(message.parts, str) else message.parts
    return message._replace(
        parts=(Reasoning(reasoning), *(part for part in parts if part.type != "reasoning"))
    )
