"""Who is measured, and how each is switched on."""

import os
from importlib import metadata

FRAMEWORKS = {
    "agentscope": "agentscope",
    "langchain": "langchain",
    "autogen": "autogen-agentchat",
    "llama_index": "llama-index-core",
    "agent_framework": "agent-framework-core",
    "openai_agents": "openai-agents",
    "pydantic_ai": "pydantic-ai-slim",
}
OPENAI_MODELS = {
    "agentscope": "agentscope",
    "langchain": "langchain-openai",
    "autogen": "autogen-ext[openai]",
    "llama_index": "llama-index-llms-openai-like",
    "agent_framework": "agent-framework-openai",
    "openai_agents": "openai-agents",
    "pydantic_ai": "pydantic-ai-slim[openai]",
}
PLAIN = "openai"
"""Stands in a framework's place for the plain client."""
BUILT_IN = "built-in"
"""The framework's own OpenTelemetry spans, which its module in `agents` switches on."""
PEERS = {
    "agentscope": (BUILT_IN, "loongsuite-instrumentation-agentscope"),
    "langchain": ("opentelemetry-instrumentation-genai-langchain", "opentelemetry-instrumentation-langchain"),
    "autogen": ("loongsuite-instrumentation-autogen",),
    "llama_index": (
        "opentelemetry-instrumentation-genai-llama-index",
        "openinference-instrumentation-llama-index",
    ),
    "agent_framework": (BUILT_IN,),
    "openai_agents": (
        "opentelemetry-instrumentation-genai-openai-agents",
        "openinference-instrumentation-openai-agents",
        "opentelemetry-instrumentation-openai-agents",
    ),
    "pydantic_ai": (BUILT_IN,),
    PLAIN: ("opentelemetry-instrumentation-genai-openai",),
}
COMPANIONS = {
    "opentelemetry-instrumentation-genai-llama-index": PEERS[PLAIN],
    "opentelemetry-instrumentation-genai-openai-agents": PEERS[PLAIN],
}
"""What a peer leaves its model spans to. They are installed, switched on and measured together."""


def switch_on(subject, agents, content):
    """For samespan or a peer."""
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = (
        "SPAN_ONLY" if content else "NO_CONTENT"
    )
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    os.environ["TRACELOOP_TRACE_CONTENT"] = str(content).lower()
    if subject == BUILT_IN:
        agents.switch_on_built_in(content)
        return
    if hasattr(agents, "restore_defaults"):
        agents.restore_defaults()
    for name in (subject, *COMPANIONS.get(subject, ())):
        for entry in metadata.distribution(name).entry_points.select(group="opentelemetry_instrumentor"):
            entry.load()().instrument(skip_dep_check=True)
