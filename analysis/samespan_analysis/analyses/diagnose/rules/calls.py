"""Rules about single calls that did no good."""

import re
from collections.abc import Hashable, Iterator

from samespan_analysis.analyses.diagnose.baseline import Baseline, timed_calls
from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.base import formatting
from samespan_analysis.model.messages import MEDIA_TYPES, REDACTION_MARK, Part, gist
from samespan_analysis.model.spans import AGENT_KINDS, TOOL_KINDS, Span
from samespan_analysis.model.steps import label

_EMPTY = re.compile(
    r"""\s*+(?:null|None|""|''|\(\)|\[\s*+\]|\{\s*+(?:"\w++":\s*+(?:\[\]|\{\}|null|"")\s*+)?\})?\s*+"""
)
_MIN_REPEATS = 3


def empty_result(context: RunContext) -> Iterator[Finding]:
    empty = {
        span
        for span in context.steps.all
        if _fetches(span)
        and span.status == "ok"
        and (result := context.steps.outputs(span)) is not None
        and all(_EMPTY.fullmatch(part.text) for part in result)
    }
    if not empty:
        return
    readers: dict[Span, Span] = {}
    for link in context.links:
        if link.source in empty and link.target.kind == "model":
            readers.setdefault(link.source, link.target)
    # An empty retrieval leaves no text to find in a prompt, so it is followed by order.
    for sequence in context.steps.sequences():
        next_reader = None
        for span in reversed(sequence):
            if span.kind == "model" or span.kind in AGENT_KINDS:
                next_reader = span
            elif (
                span in empty and span.kind != "tool" and next_reader and next_reader.start_ns >= span.end_ns
            ):
                readers.setdefault(span, next_reader)

    for span, reader in readers.items():
        asked, got = gist(context.steps.inputs(span)), gist(context.steps.outputs(span))
        evidence = (
            f"It returned {got or 'nothing'}{f' for {asked}' if asked else ''}, and {label(reader)} went on"
        )
        said = gist(context.steps.outputs(reader))
        yield Finding(
            "empty_result",
            "warning",
            span,
            f"an empty result of {label(span)} was used",
            evidence + (f" with: {said}" if said else "."),
            'Return words, such as "no match" or "saved", so that the model does not fill the gap.',
            (reader,),
        )


def repeated_call(context: RunContext) -> Iterator[Finding]:
    steps = context.steps
    candidates: dict[Hashable, list[Span]] = {}
    for span in steps.all:
        # Retrying a model after an error is right, and so is polling a tool whose result changes.
        if _fetches(span) or (span.kind == "model" and span.status == "ok"):
            key = span.agent, label(span), span.status, _without_ids(steps.outputs(span))
            candidates.setdefault(key, []).append(span)

    for alike in candidates.values():
        if len(alike) < _MIN_REPEATS:
            continue
        same: dict[Hashable, list[Span]] = {}
        for span in alike:
            if (given := steps.inputs(span)) and _is_whole(span, given):
                calls = same.setdefault(_without_ids(given), [])
                # Model calls made at once are samples, not a loop.
                if not calls or span.kind != "model" or calls[-1].end_ns <= span.start_ns:
                    calls.append(span)
        for first, *again in same.values():
            if len(again) + 1 < _MIN_REPEATS:
                continue
            what = "the same messages" if first.kind == "model" else gist(steps.inputs(first))
            evidence = f"{len(again) + 1:,} calls with {what} ended alike."
            if all(span.timed for span in again):
                wasted = sum(span.duration_ns for span in again) / 1e6
                evidence += f" The repeats took {formatting.duration(wasted)}."
            yield Finding(
                "repeated_call",
                "warning",
                first,
                f"{label(first)} was called repeatedly with the same input",
                evidence,
                "Cache the result, or make it tell the model what to do next so that it stops asking.",
                tuple(again),
            )


def slow_call(context: RunContext) -> Iterator[Finding]:
    baseline = context.baseline or Baseline([context.trace])
    for call in timed_calls(context.steps):
        usual = baseline.usual(call)
        if usual and usual.is_exceeded_by(call):
            yield Finding(
                "slow_call",
                "warning",
                call,
                f"{label(call)} was far slower than usual",
                f"It took {formatting.duration(call.duration_ms)}. "
                f"The median of {usual.calls:,} such calls is {formatting.duration(usual.median_ms)}.",
                "Look for retries, queueing or a cold start behind it, and set a timeout.",
            )


def _fetches(span: Span) -> bool:
    """A handoff is not called for its result, and a supervisor rightly makes the same one many times."""
    return span.kind in TOOL_KINDS and span.attributes.get("gen_ai.transfer.mode") != "pass_control"


def _without_ids(parts: list[Part] | None) -> Hashable:
    return None if parts is None else tuple((part.tool, part.text) for part in parts)


def _is_whole(span: Span, given: list[Part]) -> bool:
    """Inputs that differ only in what was redacted, cut or is not text would look the same."""
    return not span.attributes.get("samespan.content.truncated") and not any(
        REDACTION_MARK in part.text or part.type in MEDIA_TYPES for part in given
    )
