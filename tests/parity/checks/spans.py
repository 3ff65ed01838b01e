"""What holds for every span, whatever the scenario."""

from importlib.metadata import version

from opentelemetry.trace import SpanKind, StatusCode

from ..drivers import FRAMEWORKS
from ..recording import AGENTS, CONVERSATION, walk
from .values import mismatches

SCHEMA_URL = "https://opentelemetry.io/schemas/semconv-genai-dev/0.1.0-dev"
_NAMED_BY = {
    "chat": "request.model",
    "embeddings": "request.model",
    "execute_tool": "tool.name",
    "invoke_agent": "agent.name",
    "invoke_workflow": "agent.name",
}
_FOR_SAMPLERS = ("operation.name", "agent.name", "request.model", "tool.name", "conversation.id")
_BREAKDOWNS = ("cache_read.input_tokens", "cache_write.input_tokens", "reasoning.output_tokens")
_FINISH_REASONS = {"stop", "length", "content_filter", "tool_call", "error"}


def faults(recording):
    for root in recording.roots:
        if root.span.parent and not root.span.parent.is_remote:
            yield f"{root}: its parent was never exported"
    for node in recording.our_nodes:
        for rule in (_identity, _belonging, _start, _ending, _counts):
            yield from (f"{node}: {fault}" for fault in rule(node, recording))


def _identity(node, recording):
    scope = node.span.instrumentation_scope
    if (scope.version, scope.schema_url) != (version("samespan"), SCHEMA_URL):
        yield f"the scope has version {scope.version!r} and schema {scope.schema_url!r}"
    if node.span.kind is not (
        SpanKind.CLIENT if node.operation in ("chat", "embeddings") else SpanKind.INTERNAL
    ):
        yield f"its kind is {node.span.kind.name}"
    framework = recording.column if recording.column in FRAMEWORKS else "custom"
    wanted = {"operation.name": node.operation, "samespan.framework.name": framework}
    if node.operation == "step":
        wanted |= {"operation.name": None, "samespan.step.name": node.span.name.partition(" ")[2]}
    if node.operation in _NAMED_BY:
        wanted[_NAMED_BY[node.operation]] = node.span.name.partition(" ")[2] or None
    yield from mismatches(node.attributes, wanted)
    if recording.column in FRAMEWORKS and not node.attributes.get("samespan.framework.version"):
        yield "it has no samespan.framework.version"


def _belonging(node, recording):
    nearest = next((above for above in node.lineage() if above.operation in AGENTS), None)
    wanted = {"session.id": node.get("conversation.id"), "agent.name": nearest and nearest.get("agent.name")}
    is_nested = node.operation in AGENTS and any(above.ours and above is not node for above in node.lineage())
    wanted["samespan.nested"] = is_nested or None
    if recording.scenario.in_session:
        wanted["conversation.id"] = CONVERSATION
    yield from mismatches(node.attributes, wanted)


def _start(node, recording):
    for key in _FOR_SAMPLERS:
        if node.get(key) != node.at_start.get(f"gen_ai.{key}"):
            yield f"a sampler could not see {key}"


def _ending(node, recording):
    if (node.span.status.status_code is StatusCode.ERROR) != ("error.type" in node.attributes):
        yield "status ERROR and error.type belong together"
    if node.span.status.status_code is StatusCode.OK:
        yield "success leaves the status unset"
    if any(child.ours and child.span.end_time > node.span.end_time for child in node.children):
        yield "it ended before its child"
    waits_for_tools = node.outcome == "paused" and node.operation != "step"
    if ("samespan.pending_tools" in node.attributes) != waits_for_tools:
        yield "samespan.pending_tools belongs to a pause"
    if not set(node.get("response.finish_reasons") or ()) <= _FINISH_REASONS:
        yield f"unknown finish reasons {node.get('response.finish_reasons')}"


def _counts(node, recording):
    if node.operation in AGENTS:
        totals = totals_of(list(walk(node.children)))
        yield from mismatches(node.attributes, {f"samespan.total.{key}": n for key, n in totals.items()})
    if node.operation not in ("chat", "embeddings") and any(
        "gen_ai.usage." in key for key in node.attributes
    ):
        yield "its gen_ai.usage.* would count tokens twice"
    yield from (f"usage.{key} is 0, not absent" for key in _BREAKDOWNS if node.get(f"usage.{key}") == 0)


def totals_of(nodes):
    def tokens(kind):
        known = [node.get(f"usage.{kind}") for node in nodes if node.get(f"usage.{kind}") is not None]
        return sum(known) if known else None

    return {
        "input_tokens": tokens("input_tokens"),
        "output_tokens": tokens("output_tokens"),
        "model_calls": sum(node.operation == "chat" for node in nodes),
        "tool_calls": sum(node.operation == "execute_tool" for node in nodes),
    }
