"""Who is measured, and how each is switched on."""

import os
from importlib import metadata

FRAMEWORKS = {"agentscope": "agentscope", "langchain": "langchain", "autogen": "autogen-agentchat"}
OPENAI_MODELS = {
    "agentscope": "agentscope",
    "langchain": "langchain-openai",
    "autogen": "autogen-ext[openai]",
}
PLAIN = "openai"
"""Stands in a framework's place for the plain client."""
BUILT_IN = "agentscope.TracingMiddleware"
PEERS = {
    "agentscope": (BUILT_IN, "loongsuite-instrumentation-agentscope"),
    "langchain": ("opentelemetry-instrumentation-genai-langchain", "opentelemetry-instrumentation-langchain"),
    "autogen": ("loongsuite-instrumentation-autogen",),
    PLAIN: ("opentelemetry-instrumentation-genai-openai",),
}


def switch_on(subject, agents, content):
    """For samespan or a peer."""
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = (
        "SPAN_ONLY" if content else "NO_CONTENT"
    )
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
    os.environ["TRACELOOP_TRACE_CONTENT"] = str(content).lower()
    if subject == BUILT_IN:
        from agentscope.middleware import TracingMiddleware

        agents.MIDDLEWARES.append(TracingMiddleware())
        return
    for entry in metadata.distribution(subject).entry_points.select(group="opentelemetry_instrumentor"):
        entry.load()().instrument(skip_dep_check=True)
