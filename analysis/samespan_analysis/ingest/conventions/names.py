"""The names that analysis understands. Python and the ClickHouse queries both go by these tables."""

from typing import cast

from samespan_analysis.ingest.conventions.vocabularies import STANDARD, VOCABULARIES, Key
from samespan_analysis.model.spans import CACHE_LIFETIMES, Kind

KEYS: dict[str, tuple[Key, ...]] = {
    field: tuple(dict.fromkeys(key for one in VOCABULARIES for key in one.keys.get(field, ())))
    for vocabulary in VOCABULARIES
    for field in vocabulary.keys
}
"""For each field, today's attribute and then those that stand in for it. The first with a value counts."""

COUNTS = frozenset(field for field in KEYS if field.endswith("_tokens"))
COUNT_PATTERN = r"^([0-9]{1,12})(?:\.0+)?$"
NUMBERS = frozenset({"first_chunk_s", "first_chunk_ms", "chance", "sampling_rate"})
NUMBER_PATTERN = r"^([0-9]{1,9}(?:\.[0-9]+)?(?:[eE]-[0-9]{1,2})?)$"
TIME_PATTERN = r'^"?([0-9]{4}-[0-9-]{5}[T ][0-9:]{8}(?:\.[0-9]+)?(?:Z|[+-][0-9:]{5})?)"?$'

LIFETIME_COUNTS = {
    field: cast(str, STANDARD.keys[field][0])
    for field in (f"cache_write_{lifetime}_tokens" for lifetime in CACHE_LIFETIMES)
}
MIXED_MODELS = "samespan.usage.mixed_models"
USAGE_REQUESTED = "samespan.usage.requested"
FINISH_REASONS = "gen_ai.response.finish_reasons"
CACHE_HIT = "samespan.cache.hit"
NESTED = "samespan.nested"
NODE_MARKS = {"metadata": '"langgraph_node"', "langfuse.observation.metadata.langgraph_node": ""}
"""Attributes, and a part of their text, by which another tool's span is known to be inside a graph."""
STREAM = "gen_ai.request.stream"
FLAGS = (MIXED_MODELS, USAGE_REQUESTED, FINISH_REASONS, CACHE_HIT, NESTED, STREAM, *NODE_MARKS)
"""The attributes, beside those of `KEYS`, that fields depend on."""
OUTCOMES = ("limit", "cancelled", "paused", "denied")
STREAMED_TURN, NO_FINISH = "ai.streamText", ("", "other", "unknown")
"""The Vercel AI SDK's stream that was cut off has no error: it lacks usage, and has such a finish reason."""
OWN_SCOPE = "samespan"

_OPERATIONS = {
    name: kind for one in VOCABULARIES for kind, names in one.operations.items() for name in names.split()
}
CHAINS = tuple(name for name, kind in _OPERATIONS.items() if kind == "chain")
KINDS = {name: cast(Kind, kind) for name, kind in _OPERATIONS.items() if kind != "chain"}
"""By operation. A span that names no operation but asks for a model is a model call."""

SCOPES_WITHOUT_CACHED_INPUT = (
    "openlit.instrumentation.anthropic",
    "openlit.instrumentation.bedrock",
    "opentelemetry.instrumentation.bedrock",
)
"""These pass on the provider's count of input tokens, which leaves out the cached ones."""

FIRST_CHUNK_EVENTS = (
    "First Token Stream Event",
    "mlflow.chunk.item.0",
    "llm.content.completion.chunk",
    "gen_ai.content.completion.chunk",
)
FIRST_CHUNK_IN_MS = "strands"
"""The framework that writes milliseconds where others write seconds."""

THRESHOLD_PATTERN = r"(?:^|,)[ \t]*ot=(?:[^,]*;)?th:([0-9a-f]{1,14})(?:[;, \t]|$)"
"""In a trace state: the first of 14 hex digits that count the ids, of 2**56, that a sampler turns down."""

NAME_PREFIX_PATTERN = r"^(?:invoke_agent|execute_tool)(?: |$)"
"""What is cut from a span's name when that must serve as the agent's or tool's."""

FRAMEWORK_OF_SCOPE = {
    "langchain": "langchain",
    "langgraph": "langchain",
    "agentscope": "agentscope",
    "autogen": "autogen",
    "crewai": "crewai",
    "llama_index": "llama_index",
    "llamaindex": "llama_index",
    "agent_framework": "agent_framework",
    "gcp.vertex.agent": "google-adk",
    "google_adk": "google-adk",
    "openai_agents": "openai_agents",
    "pydantic-ai": "pydantic_ai",
    "smolagents": "smolagents",
    "strands": "strands",
}
"""Other instrumentors name no framework, but a part of their scope's name gives it away.

A framework that samespan traces has the name that samespan gives it.
"""

LOWEST_CHANCE = 2**-56
"""The lowest that a sampler's threshold can give. The weight of a far lower one would overflow."""
