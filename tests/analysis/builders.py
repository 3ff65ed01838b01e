"""Small traces for tests. Times are milliseconds after `T0`; keyword `attrs` takes any attributes.

spans = run(agent("planner", 0, 100, chat(10, 40, tokens=(12, 3)), tool("search", 40, 90)))
write(tmp_path / "a.jsonl", spans)  # OTLP JSON Lines, for `open_source` or the command
trace_of(spans)  # or straight to a `Trace`
"""

import itertools
import json
from dataclasses import dataclass, field

T0 = 1_780_000_000 * 10**9  # 2026-05-28T20:26:40Z
_ids = itertools.count(1)


@dataclass
class Node:
    name: str
    start: float
    end: float
    children: tuple = ()
    attrs: dict = field(default_factory=dict)
    error: str | None = None
    span_id: str = field(default_factory=lambda: f"{next(_ids):016x}")
    events: tuple = ()  # of (name, attributes)
    links: tuple = ()  # of nodes in the same run, or (trace id, span id)
    message: str = ""


def span(name, start, end, *children, attrs=None, **more):
    """`more` takes error (its type), message, span_id, events and links."""
    known = {key: value for key, value in (attrs or {}).items() if value is not None}
    return Node(name, start, end, children, known, **more)


def _operation(operation, subject, start, end, children, own, attrs=None, outcome=None, **more):
    attrs = {"gen_ai.operation.name": operation, "samespan.outcome": outcome, **own, **(attrs or {})}
    return span(f"{operation} {subject}", start, end, *children, attrs=attrs, **more)


def _messages(input, output):
    def encode(messages, role):
        if isinstance(messages, str):
            messages = [{"role": role, "parts": [{"type": "text", "content": messages}]}]
        return None if messages is None else json.dumps(messages, ensure_ascii=False)

    return {
        "gen_ai.input.messages": encode(input, "user"),
        "gen_ai.output.messages": encode(output, "assistant"),
    }


def agent(name, start, end, *children, input=None, output=None, **more):
    own = {"gen_ai.agent.name": name, **_messages(input, output)}
    return _operation("invoke_agent", name, start, end, children, own, **more)


def workflow(name, start, end, *children, input=None, output=None, **more):
    own = {"gen_ai.agent.name": name, **_messages(input, output)}
    return _operation("invoke_workflow", name, start, end, children, own, **more)


def step(name, start, end, *children, **more):
    return span(f"step {name}", start, end, *children, attrs={"samespan.step.name": name}, **more)


def chat(start, end, *children, model="gpt-4o", tokens=(10, 5), input=None, output=None, **more):
    """`input` and `output` are text or lists of messages. `tokens=None` reports no usage."""
    own = {"gen_ai.request.model": model, "gen_ai.provider.name": "openai", **_messages(input, output)}
    if tokens:
        own |= {"gen_ai.usage.input_tokens": tokens[0], "gen_ai.usage.output_tokens": tokens[1]}
    return _operation("chat", model, start, end, children, own, **more)


def tool(name, start, end, *children, call_id=None, arguments=None, result=None, **more):
    own = {
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": None if arguments is None else json.dumps(arguments),
        "gen_ai.tool.call.result": result,
    }
    return _operation("execute_tool", name, start, end, children, own, **more)


def run(*roots, trace_id=None, at=0, framework="agentscope", session=None, attrs=None):
    """One trace as a list of OTLP spans, parents first. `at` shifts it; `attrs` go on every span."""
    trace_id = trace_id or f"{next(_ids) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}"
    shared = {"samespan.framework.name": framework, "gen_ai.conversation.id": session, **(attrs or {})}
    spans, stack = [], [(root, "") for root in reversed(roots)]
    while stack:
        node, parent_id = stack.pop()
        stack += [(child, node.span_id) for child in reversed(node.children)]
        start, end = (str(T0 + round((at + ms) * 1e6)) for ms in (node.start, node.end))
        links = [(trace_id, link.span_id) if isinstance(link, Node) else link for link in node.links]
        spans.append(
            {
                "traceId": trace_id,
                "spanId": node.span_id,
                "parentSpanId": parent_id,
                "name": node.name,
                "kind": 1,
                "startTimeUnixNano": start,
                "endTimeUnixNano": end,
                "attributes": key_values({**shared, "error.type": node.error, **node.attrs}),
                "status": {"code": 2, "message": node.message} if node.error else {},
                "events": [
                    {"name": name, "timeUnixNano": end, "attributes": key_values(values)}
                    for name, values in node.events
                ],
                "links": [{"traceId": trace, "spanId": target} for trace, target in links],
            }
        )
    return spans


def key_values(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items() if value is not None]


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": key_values(value)}}
    if isinstance(value, list | tuple):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if type(value) is int:
        return {"intValue": str(value)}
    return {{str: "stringValue", bool: "boolValue", float: "doubleValue"}[type(value)]: value}


def request(spans, service="shop", scope="samespan"):
    """One OTLP export request."""
    resource = {"attributes": key_values({"service.name": service})}
    return {
        "resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": scope}, "spans": spans}]}]
    }


def write(path, *runs, **origin):
    """Append one line for each list of spans, and return the path. `origin` takes service and scope."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(request(spans, **origin), ensure_ascii=False) + "\n" for spans in runs)
    return path


def score(spans, name, value, *, at=1000, of=0, explanation=None):
    """A log record that judges `spans[of]`, or with `of=None` their trace. A text `value` is a label."""
    attributes = {
        "gen_ai.evaluation.name": name,
        f"gen_ai.evaluation.score.{'label' if isinstance(value, str) else 'value'}": value,
        "gen_ai.evaluation.explanation": explanation,
    }
    return {
        "timeUnixNano": str(T0 + round(at * 1e6)),
        "eventName": "gen_ai.evaluation.result",
        "traceId": spans[0]["traceId"],
        "spanId": "" if of is None else spans[of]["spanId"],
        "attributes": key_values(attributes),
    }


def logs_request(records):
    return {"resourceLogs": [{"resource": {}, "scopeLogs": [{"logRecords": list(records)}]}]}


def write_scores(path, *records):
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(logs_request(records), ensure_ascii=False) + "\n")
    return path


def trace_of(spans, **origin):
    """The `Trace` that a source would give for these spans, which are one run."""
    (trace,) = runs_of(spans, **origin)
    return trace


def runs_of(spans, scores=(), **origin):
    """A `Trace` for each run of these spans."""
    from samespan_analysis.ingest.conventions.content import add_content
    from samespan_analysis.ingest.formats.documents import parse_document
    from samespan_analysis.ingest.prices.pricing import Prices
    from samespan_analysis.model.traces import split_into_runs

    prices = Prices(None)
    parsed = parse_document(json.dumps(request(spans, **origin)).encode()).spans
    for one in parsed:
        one.cost = prices.cost(one)
        add_content(one)
    return split_into_runs(parsed, scores)
