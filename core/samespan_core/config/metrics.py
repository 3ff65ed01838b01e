"""The instruments of the GenAI conventions, version 0.1.0."""

from collections.abc import Sequence

from opentelemetry.metrics import Counter, Histogram, Meter

_SECONDS = [0.01 * 2**step for step in range(14)]
_AGENT_SECONDS = [*(0.1 * 2**step for step in range(13)), 900, 1800, 3600, 7200, 14400, 43200, 86400]
_TOKENS = [4**step for step in range(14)]
_CALLS = [2**step for step in range(8)]


class Instruments:
    def __init__(self, meter: Meter) -> None:
        def histogram(name: str, unit: str, buckets: Sequence[float], about: str) -> Histogram:
            return meter.create_histogram(
                f"gen_ai.{name}", unit, about, explicit_bucket_boundaries_advisory=buckets
            )

        def seconds(name: str, about: str) -> Histogram:
            return histogram(name, "s", _SECONDS, about)

        def tokens_per_call(name: str, about: str) -> Histogram:
            return histogram(f"client.{name}", "{token}", _TOKENS, about)

        def tokens(name: str, about: str) -> Counter:
            return meter.create_counter(f"gen_ai.client.inference.usage.{name}", "{token}", about)

        self.model_duration = seconds("client.inference.duration", "How long model calls take.")
        self.first_chunk = seconds("client.inference.time_to_first_chunk", "The wait for a stream's output.")
        self.chunk_gap = seconds("client.inference.time_per_output_chunk", "The time between two chunks.")
        self.input_tokens = tokens("input_tokens", "Input tokens, with the cached ones.")
        self.output_tokens = tokens("output_tokens", "Output tokens, with reasoning.")
        self.cache_read_tokens = tokens("cache_read.input_tokens", "Input tokens read from a cache.")
        self.cache_write_tokens = tokens("cache_write.input_tokens", "Input tokens written to a cache.")
        self.reasoning_tokens = tokens("reasoning.output_tokens", "Output tokens spent on reasoning.")
        self.call_input = tokens_per_call("inference.operation.input_tokens", "Input tokens of one call.")
        self.call_output = tokens_per_call("inference.operation.output_tokens", "Output tokens of one call.")
        self.embedding_duration = seconds("client.embeddings.duration", "How long embedding calls take.")
        self.embedding_input = tokens_per_call("embeddings.operation.input_tokens", "Tokens of one call.")
        self.remote_agent_duration = seconds("client.invoke_agent.duration", "How long remote agents take.")
        self.agent_duration = histogram(
            "invoke_agent.duration", "s", _AGENT_SECONDS, "How long agents and workflows take."
        )
        self.agent_model_calls = histogram(
            "invoke_agent.inference_calls",
            "{inference_call}",
            _CALLS,
            "An agent's own model calls in a turn.",
        )
        self.agent_tool_calls = histogram(
            "invoke_agent.tool_calls", "{tool_call}", _CALLS, "An agent's own tool calls in a turn."
        )
        self.tool_duration = seconds("execute_tool.duration", "How long tool calls take.")
        self.retrieval_duration = seconds("retrieval.duration", "How long retrievals take.")
