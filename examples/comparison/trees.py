"""Draws the frameworks' span trees side by side, and finds where they differ."""

import itertools
import json

# Every run has its own ids, and every framework its own name and stack.
_NEVER_EQUAL = (
    "samespan.framework.",
    "candidate",
    "gen_ai.conversation.id",
    "session.id",
    "exception.stacktrace",
)
_MOST_COLUMNS = 3
MODEL_DECIDES = (
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.response.id",
    "gen_ai.response.finish_reasons",
    "gen_ai.tool.call.",
    "gen_ai.usage.",
    "samespan.total.",
)
"""Values that a real model need not repeat from one run to the next."""


def in_tree_order(spans, parent=None, depth=0):
    """Pairs of depth and span. Siblings come in the order in which they started."""
    known = {span.context.span_id for span in spans}
    for span in sorted(spans, key=lambda span: span.start_time):
        above = span.parent and span.parent.span_id
        if (above if above in known else None) == parent:
            yield depth, span
            yield from in_tree_order(spans, span.context.span_id, depth + 1)


def outline(spans):
    return ["  " * depth + _label(span) for depth, span in in_tree_order(spans)]


def _label(span):
    label = span.name
    if "gen_ai.usage.input_tokens" in span.attributes:
        read, written = (span.attributes.get(f"gen_ai.usage.{kind}_tokens") for kind in ("input", "output"))
        label += f" ({read} in, {written} out)"
    if not span.status.is_ok:
        label += f" !{span.attributes.get('error.type')}"
    # The name of an unknown tool is the model's own text.
    return "".join(letter if letter.isprintable() else "?" for letter in label)


def side_by_side(runs):
    """`runs` has the spans of one task, by framework."""
    columns = [[framework, *outline(spans)] for framework, spans in runs.items()]
    width = 2 + max(len(line) for column in columns for line in column)
    groups = (columns[first : first + _MOST_COLUMNS] for first in range(0, len(columns), _MOST_COLUMNS))
    rows = (row for group in groups for row in itertools.zip_longest(*group, fillvalue=""))
    return "\n".join("".join(cell.ljust(width) for cell in row).rstrip() for row in rows)


def differences(runs, ignoring=()):
    """Each way in which a framework's spans differ from the first one's, in words."""
    yield from (f"{framework} made no spans" for framework, spans in runs.items() if not spans)
    (first, expected), *others = ((name, list(in_tree_order(spans))) for name, spans in runs.items())
    for other, found in others:
        if [(depth, s.name) for depth, s in found] != [(depth, s.name) for depth, s in expected]:
            yield f"{other} and {first} have different trees"
            continue
        for (_, one), (_, another) in zip(expected, found, strict=True):
            here, there = _facts(one, ignoring), _facts(another, ignoring)
            for key in sorted(here.keys() | there.keys()):
                if here.get(key) != there.get(key):
                    values = f"{here.get(key)!r:.200} in {first}, {there.get(key)!r:.200} in {other}"
                    yield f"{_label(one)}: {key} is {values}"


def _facts(span, ignoring):
    def comparable(attributes):
        return {
            key: value for key, value in attributes.items() if not key.startswith(_NEVER_EQUAL + ignoring)
        }

    facts = comparable(span.attributes)
    if tools := facts.get("gen_ai.tool.definitions"):
        # Each framework derives its own JSON schema from a function, and the model really gets that one.
        facts["gen_ai.tool.definitions"] = [{**tool, "parameters": None} for tool in json.loads(tools)]
    events = [(event.name, comparable(event.attributes)) for event in span.events]
    return facts | {"kind": span.kind.name, "status": span.status.status_code.name, "events": events}
