"""The names that analysis understands. Python and the ClickHouse queries both go by these tables."""

from samespan_analysis.model.spans import CACHE_LIFETIMES, Kind

TEXTS = {
    "operation": (
        "gen_ai.operation.name",
        "openinference.span.kind",
        "llm.request.type",
        "traceloop.span.kind",
    ),
    "error_type": ("error.type",),
    "outcome": ("samespan.outcome",),
    "framework": ("samespan.framework.name",),
    "session": ("gen_ai.conversation.id", "session.id", "traceloop.association.properties.session_id"),
    "agent": ("gen_ai.agent.name", "gen_ai.workflow.name", "agent.name"),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system"),
    "request_model": ("gen_ai.request.model", "llm.model_name", "embedding.model_name"),
    "response_model": ("gen_ai.response.model",),
    "tool": ("gen_ai.tool.name", "tool.name"),
    "tool_call_id": ("gen_ai.tool.call.id", "tool.id", "tool_call.id"),
}
"""For each field, today's attribute and then those that stand in for it. The first with a value counts."""

COUNTS = {
    "input_tokens": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output_tokens": (
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ),
    "cache_read_tokens": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.input_tokens.cached",
        "llm.token_count.prompt_details.cache_read",
    ),
    "cache_write_tokens": (
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
}
COUNT_PATTERN = r"^([0-9]{1,12})(?:\.0+)?$"

BILLING_TEXTS = {
    "host": ("server.address",),
    "service_tier": (
        "openai.response.service_tier",
        "samespan.service_tier",
        "gen_ai.openai.response.service_tier",
    ),
}
"""Like `TEXTS`, but read only where there are tokens to price."""
LIFETIME_PREFIX = "samespan.usage.cache_write."
LIFETIME_COUNTS = {
    f"cache_write_{lifetime}_tokens": f"{LIFETIME_PREFIX}{lifetime}.input_tokens"
    for lifetime in CACHE_LIFETIMES
}
MIXED_MODELS = "samespan.usage.mixed_models"
USAGE_REQUESTED = "samespan.usage.requested"
FINISH_REASONS = "gen_ai.response.finish_reasons"
CACHE_HIT = "samespan.cache.hit"
OUTCOMES = ("limit", "cancelled", "paused", "denied")

_OPERATIONS: dict[Kind, str] = {
    "workflow": "invoke_workflow invoke_runner workflow",
    "agent": "invoke_agent agent AGENT",
    "model": "chat text_completion generate_content completion LLM",
    "embedding": "embeddings embedding EMBEDDING",
    "tool": "execute_tool tool TOOL",
    "retrieval": "retrieval RETRIEVER",
    "memory": "search_memory create_memory update_memory upsert_memory delete_memory"
    " create_memory_store delete_memory_store",
}
KINDS: dict[str, Kind] = {name: kind for kind, names in _OPERATIONS.items() for name in names.split()}
"""By operation. A span that names no operation but asks for a model is a model call."""

NAME_PREFIX_PATTERN = r"^(?:invoke_agent|execute_tool)(?: |$)"
"""What is cut from a span's name when that must serve as the agent's or tool's."""

FRAMEWORK_OF_SCOPE = {
    "langchain": "langchain",
    "langgraph": "langchain",
    "agentscope": "agentscope",
    "autogen": "autogen",
    "crewai": "crewai",
    "llama_index": "llamaindex",
    "llamaindex": "llamaindex",
    "gcp.vertex.agent": "google-adk",
    "google_adk": "google-adk",
    "openai_agents": "openai-agents",
    "pydantic-ai": "pydantic-ai",
    "smolagents": "smolagents",
    "strands": "strands",
}
"""Other instrumentors name no framework, but a part of their scope's name gives it away."""
