"""An exception is recorded once, where it arose, and the details event repeats its model span."""

from opentelemetry.trace import StatusCode

from ..recording import FAILED_REPLY
from .content import CONTENT
from .values import describe

DETAILS = "gen_ai.client.inference.operation.details"
_WITHOUT_EXCEPTION = (None, "tool_not_found", "invalid_arguments", "tool_error", FAILED_REPLY)
_EXCEPTION_LOGS = {
    "chat": "gen_ai.client.inference.exception",
    "embeddings": "gen_ai.client.embeddings.exception",
    "invoke_agent": "gen_ai.invoke_agent.exception",
    "execute_tool": "gen_ai.execute_tool.exception",
}


def faults(recording):
    for node in recording.our_nodes:
        for rule in (_exceptions, _details):
            yield from (f"{node}: {fault}" for fault in rule(node, recording))
    if recording.scenario.all_recorded:
        placed = sum(len(node.logs) for node in recording.our_nodes)
        if strays := len(recording.telemetry.logs) - placed:
            yield f"{strays} log records belong to no span"


def _exceptions(node, recording):
    error = node.attributes.get("error.type")
    inherited = any(child.attributes.get("error.type") == error for child in node.children)
    arose_here = error not in _WITHOUT_EXCEPTION and not inherited
    as_logs = "OTEL_SEMCONV_EXCEPTION_SIGNAL_OPT_IN" in recording.scenario.environment
    logs = [log for log in node.logs if log.event_name != DETAILS]
    wanted = ([], [_EXCEPTION_LOGS.get(node.operation)]) if as_logs else (["exception"], [])
    found = [event.name for event in node.span.events], [log.event_name for log in logs]
    if found != (wanted if arose_here else ([], [])):
        yield f"it has the span events {found[0]} and the log records {found[1]}"
    for record in [*node.span.events, *logs]:
        kind = record.attributes.get("exception.type", "")
        if not kind or not (str(error).isdigit() or error == "_OTHER" or kind.rpartition(".")[2] == error):
            yield f"exception.type is {kind!r}"
        if "File " not in record.attributes.get("exception.stacktrace", ""):
            yield "the exception has no stack frames"
        if recording.mode == "off" and "exception.message" in record.attributes:
            yield "the exception has a message"
    if node.span.status.status_code is not StatusCode.ERROR and node.span.status.description:
        yield "only an error has a status description"


def _details(node, recording):
    events = [recording.steady(log.attributes) for log in node.logs if log.event_name == DETAILS]
    if not recording.content_in_events or node.operation != "chat":
        if any(CONTENT & event.keys() for event in events):
            yield "its details event has content"
    elif len(events) != 1:
        yield f"it has {len(events)} details events"
    else:
        if not events[0].get("gen_ai.input.messages"):
            yield "its details event has no input.messages"
        for key, value in node.attributes.items():
            if key.startswith(("gen_ai.", "server.", "error.")) and events[0].get(key) != value:
                yield describe(f"the details event's {key}", events[0].get(key), value)
