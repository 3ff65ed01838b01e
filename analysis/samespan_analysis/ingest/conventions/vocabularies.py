"""The attribute names of each tool that writes spans, one table for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from samespan_analysis.model.spans import CACHE_LIFETIMES


class Inside(NamedTuple):
    """A value in an attribute that holds a JSON object. `path` has its keys, with dots between them."""

    attribute: str
    path: str


class Buckets(NamedTuple):
    """The sum of the counts in an attribute's JSON object whose keys match, but for those with `unless`."""

    attribute: str
    pattern: str
    unless: str | None = None


Key = str | Inside | Buckets


@dataclass(frozen=True)
class Vocabulary:
    keys: Mapping[str, tuple[Key, ...]]
    """Where each field is found. The first with a value counts."""
    operations: Mapping[str, str] = field(default_factory=dict)
    """For each kind of span, the values of `operation`. A `chain` is a workflow if it is outermost."""
    inputs: tuple[str, ...] = ()
    """The attributes that hold what an operation was given, whatever its kind; likewise what it returned."""
    outputs: tuple[str, ...] = ()


LIFETIME_PREFIX = "samespan.usage.cache_write."

STANDARD = Vocabulary(
    {
        "operation": ("gen_ai.operation.name",),
        "error_type": ("error.type",),
        "outcome": ("samespan.outcome",),
        "framework": ("samespan.framework.name",),
        "session": ("gen_ai.conversation.id", "session.id"),
        "user": ("user.id",),
        "agent": ("gen_ai.agent.name", "gen_ai.workflow.name"),
        "provider": ("gen_ai.provider.name", "gen_ai.system"),
        "host": ("server.address",),
        "service_tier": (
            "openai.response.service_tier",
            "samespan.service_tier",
            "gen_ai.openai.response.service_tier",
        ),
        "request_model": ("gen_ai.request.model",),
        "response_model": ("gen_ai.response.model",),
        "response_id": ("gen_ai.response.id",),
        "tool": ("gen_ai.tool.name",),
        "tool_call_id": ("gen_ai.tool.call.id",),
        "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"),
        "output_tokens": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"),
        "cache_read_tokens": ("gen_ai.usage.cache_read.input_tokens",),
        "cache_write_tokens": (
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
        ),
        **{f"cache_write_{one}_tokens": (f"{LIFETIME_PREFIX}{one}.input_tokens",) for one in CACHE_LIFETIMES},
        "first_chunk_s": ("gen_ai.response.time_to_first_chunk",),
        "chance": ("samespan.sampling.chance",),
        "sampling_rate": ("samespan.sampling.rate",),
    },
    {
        "workflow": "invoke_workflow",
        "agent": "invoke_agent",
        "model": "chat text_completion generate_content",
        "embedding": "embeddings",
        "tool": "execute_tool",
        "retrieval": "retrieval",
        "memory": "search_memory create_memory update_memory upsert_memory delete_memory"
        " create_memory_store delete_memory_store",
    },
)
"""OpenTelemetry's GenAI conventions, today's and earlier ones, and our additions."""

NEAR_STANDARD = Vocabulary(
    {
        "total_tokens": ("gen_ai.usage.total_tokens",),
        "cache_read_tokens": ("gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.input_tokens.cached"),
        "cache_write_tokens": (
            "gen_ai.usage.cache_creation_input_tokens",
            "gen_ai.usage.cache_write_input_tokens",
        ),
        "first_chunk_s": (
            "gen_ai.client.operation.time_to_first_chunk",
            "gen_ai.server.time_to_first_token",
        ),
    },
    {"workflow": "invoke_runner", "model": "call_llm"},
    ("gcp.vertex.agent.tool_call_args", "gen_ai.tool.args"),
    ("gcp.vertex.agent.tool_response", "gen_ai.output"),
)
"""What frameworks such as Strands, Google's ADK and any-agent add to the standard's names."""

OPENINFERENCE = Vocabulary(
    {
        "operation": ("openinference.span.kind",),
        "agent": ("agent.name",),
        "provider": ("llm.provider", "llm.system"),
        "request_model": ("llm.request.model_name", "llm.model_name", "embedding.model_name"),
        "response_model": ("llm.response.model_name",),
        "tool": ("tool.name",),
        "tool_call_id": ("tool.id", "tool_call.id"),
        "input_tokens": ("llm.token_count.prompt",),
        "output_tokens": ("llm.token_count.completion",),
        "total_tokens": ("llm.token_count.total",),
        "cache_read_tokens": ("llm.token_count.prompt_details.cache_read",),
        "cache_write_tokens": ("llm.token_count.prompt_details.cache_write",),
    },
    {
        "chain": "CHAIN",
        "agent": "AGENT",
        "model": "LLM",
        "embedding": "EMBEDDING",
        "tool": "TOOL",
        "retrieval": "RETRIEVER",
    },
    ("input.value",),
    ("output.value",),
)

OPENLLMETRY = Vocabulary(
    {
        "operation": ("llm.request.type", "traceloop.span.kind"),
        "session": ("traceloop.association.properties.session_id",),
        "total_tokens": ("llm.usage.total_tokens",),
    },
    {
        "workflow": "workflow",
        "agent": "agent",
        "model": "chat completion",
        "embedding": "embedding",
        "tool": "tool",
    },
    ("traceloop.entity.input",),
    ("traceloop.entity.output",),
)

MLFLOW_TYPE, _MLFLOW_USAGE = "mlflow.spanType", "mlflow.chat.tokenUsage"
MLFLOW = Vocabulary(
    {
        "operation": (MLFLOW_TYPE,),
        "session": ("session.id",),
        "user": ("user.id",),
        "provider": ("mlflow.llm.provider",),
        "request_model": ("mlflow.llm.model",),
        "input_tokens": (Inside(_MLFLOW_USAGE, "input_tokens"),),
        "output_tokens": (Inside(_MLFLOW_USAGE, "output_tokens"),),
        "total_tokens": (Inside(_MLFLOW_USAGE, "total_tokens"),),
        "cache_read_tokens": (Inside(_MLFLOW_USAGE, "cache_read_input_tokens"),),
        "cache_write_tokens": (Inside(_MLFLOW_USAGE, "cache_creation_input_tokens"),),
        "cache_write_1h_tokens": (Inside(_MLFLOW_USAGE, "cache_creation_input_tokens_above_1hr"),),
    },
    {
        "workflow": "WORKFLOW",
        "chain": "CHAIN",
        "agent": "AGENT",
        "model": "LLM CHAT_MODEL",
        "embedding": "EMBEDDING",
        "tool": "TOOL",
        "retrieval": "RETRIEVER",
        "memory": "MEMORY",
    },
    ("mlflow.spanInputs",),
    ("mlflow.spanOutputs",),
)
"""MLflow writes every value as JSON, so on a span with `MLFLOW_TYPE` a text has quotes around it."""

_VERCEL_METADATA = "ai.response.providerMetadata"
VERCEL = Vocabulary(
    {
        "operation": ("ai.operationId",),
        "session": ("ai.telemetry.metadata.sessionId",),
        "agent": ("ai.telemetry.functionId",),
        "provider": ("ai.model.provider",),
        "request_model": ("ai.model.id",),
        "response_model": ("ai.response.model",),
        "tool": ("ai.toolCall.name",),
        "tool_call_id": ("ai.toolCall.id",),
        "input_tokens": ("ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
        "output_tokens": ("ai.usage.outputTokens", "ai.usage.completionTokens"),
        "uncached_tokens": (Inside(_VERCEL_METADATA, "anthropic.usage.input_tokens"),),
        "cache_read_tokens": (
            "ai.usage.cachedInputTokens",
            "ai.usage.inputTokenDetails.cacheReadTokens",
            Inside(_VERCEL_METADATA, "anthropic.usage.cache_read_input_tokens"),
        ),
        "cache_write_tokens": (
            "ai.usage.inputTokenDetails.cacheWriteTokens",
            Inside(_VERCEL_METADATA, "anthropic.usage.cache_creation_input_tokens"),
        ),
        "cache_write_1h_tokens": (
            Inside(_VERCEL_METADATA, "anthropic.usage.cache_creation.ephemeral_1h_input_tokens"),
        ),
        "finish_reason": ("ai.response.finishReason", "ai.finishReason"),
        "first_chunk_ms": ("ai.response.msToFirstChunk", "ai.stream.msToFirstChunk"),
    },
    {
        "agent": "ai.generateText ai.streamText ai.generateObject ai.streamObject ai.workflowAgent.stream",
        "model": "ai.generateText.doGenerate ai.streamText.doStream"
        " ai.generateObject.doGenerate ai.streamObject.doStream",
        "embedding": "ai.embed.doEmbed ai.embedMany.doEmbed",
        "tool": "ai.toolCall",
    },
    ("ai.prompt.messages", "ai.prompt", "ai.toolCall.args"),
    ("ai.response.text", "ai.response.object", "ai.toolCall.result"),
)
"""The Vercel AI SDK up to version 6, and its legacy integration since."""

# Either OpenAI's usage object, or buckets that do not overlap: `input` leaves out `input_cache_read` and
# the like. Those of the priority tier alone repeat tokens of other buckets.
_LANGFUSE_USAGE = "langfuse.observation.usage_details"
LANGFUSE = Vocabulary(
    {
        "operation": ("langfuse.observation.type",),
        "session": ("langfuse.session.id",),
        "request_model": ("langfuse.observation.model.name",),
        "input_tokens": (
            Inside(_LANGFUSE_USAGE, "prompt_tokens"),
            Buckets(_LANGFUSE_USAGE, "^input|^cache_(read|creation)_input_tokens$|^cached_mod", "priority"),
        ),
        "output_tokens": (
            Inside(_LANGFUSE_USAGE, "completion_tokens"),
            Buckets(_LANGFUSE_USAGE, "^output", "priority"),
        ),
        "cache_read_tokens": (
            Inside(_LANGFUSE_USAGE, "prompt_tokens_details.cached_tokens"),
            Inside(_LANGFUSE_USAGE, "input_tokens_details.cached_tokens"),
            Buckets(_LANGFUSE_USAGE, "cache_read|^input_cached_tokens$|^cached_mod"),
        ),
        "cache_write_tokens": (
            Inside(_LANGFUSE_USAGE, "cache_creation_input_tokens"),
            Buckets(_LANGFUSE_USAGE, "^input_.*cache_creation$|^input_ephemeral_"),
        ),
        "cache_write_1h_tokens": (Buckets(_LANGFUSE_USAGE, "ephemeral_1h"),),
        "first_chunk_time": ("langfuse.observation.completion_start_time",),
    },
    {
        "chain": "chain",
        "agent": "agent",
        "model": "generation",
        "embedding": "embedding",
        "tool": "tool",
        "retrieval": "retriever",
    },
    ("langfuse.observation.input",),
    ("langfuse.observation.output",),
)

VOCABULARIES = (STANDARD, NEAR_STANDARD, OPENINFERENCE, OPENLLMETRY, MLFLOW, VERCEL, LANGFUSE)
"""Where a span has the names of several, the earlier one counts."""
