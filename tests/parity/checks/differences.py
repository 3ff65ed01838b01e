"""Where two recordings of one scenario differ in more than the contract allows."""

from ..expected import full_key
from ..recording import draw
from .metrics import UNSTEADY
from .values import narrow


def between_columns(one, other):
    if draw(one.roots) != draw(other.roots):
        yield f"the trees differ. {one.column}:\n{draw(one.roots)}{other.column}:\n{draw(other.roots)}"
        return
    excused = one.scenario.excused_keys(one.column, other.column)
    views = [
        (str(a), _span(a, one, excused), _span(b, other, excused))
        for a, b in zip(one.nodes, other.nodes, strict=True)
    ]
    for place, first, second in [*views, ("metrics", _metrics(one), _metrics(other))]:
        for key in sorted(first.keys() | second.keys()):
            if first.get(key) != second.get(key):
                path, here, there = narrow(key, first.get(key), second.get(key))
                yield f"{place}: {path} is {here!r:.400} in {one.column}, {there!r:.400} in {other.column}"


def _span(node, recording, excused):
    def comparable(attributes):
        return _comparable(attributes, node.operation, excused)

    if not node.ours:
        return {}
    return comparable(node.attributes) | {
        "kind": node.span.kind,
        "links": len(node.span.links),
        "events": [[event.name, comparable(dict(event.attributes))] for event in node.span.events],
        "logs": [
            [log.event_name, log.severity_number, comparable(recording.steady(log.attributes))]
            for log in node.logs
        ],
    }


def _comparable(attributes, operation, keys):
    excused = {full_key(key.rpartition(":")[2]) for key in keys if key.rpartition(":")[0] in ("", operation)}
    values = {
        k: v for k, v in attributes.items() if k not in excused and not k.startswith("samespan.framework.")
    }
    # Each framework writes its own schema for a tool, and has its own stack and wording for an error.
    if "gen_ai.tool.definitions" in values:
        values["gen_ai.tool.definitions"] = [
            {**d, "parameters": None} for d in values["gen_ai.tool.definitions"]
        ]
    return values | dict.fromkeys({"exception.stacktrace", "exception.message"} & values.keys(), "its own")


def _metrics(recording):
    return {
        f"{point.name} {sorted(recording.steady(point.attributes).items())}": (
            point.name == UNSTEADY or point.count,
            point.unit == "s" or point.total,
        )
        for point in recording.points
    }
