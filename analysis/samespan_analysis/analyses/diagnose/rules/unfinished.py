"""Rules about runs that neither answered nor failed. They need no content."""

from collections.abc import Iterator

from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.base import formatting
from samespan_analysis.base.text import excerpt
from samespan_analysis.model.spans import Span
from samespan_analysis.model.steps import label


def cancelled_run(context: RunContext) -> Iterator[Finding]:
    trace = context.trace
    if trace.run.status != "cancelled":
        return
    stopped = [trace.ending or trace.top]
    while below := [step for step in context.steps.under(stopped[-1]) if step.status == "cancelled"]:
        stopped.append(min(below, key=lambda step: step.start_ns))
    step = stopped[-1]
    evidence = f"It was stopped{_lasting('after', trace.duration_ms)}"
    if stopped[1:]:
        evidence += f", when {label(step)} had been under way{_lasting('for', step.duration_ms)}."
    elif last := _last_to_end(context, but=step):
        evidence += f". The last step to end was {label(last)}."
    else:
        evidence += ", before any step had ended."
    yield Finding(
        "cancelled_run",
        "error",
        step,
        f"{label(stopped[0])} was cancelled" + (f" during {label(step)}" if stopped[1:] else ""),
        evidence,
        "A deadline or a caller that left stopped it. Speed up its slowest step, or allow it more time.",
        tuple(reversed(stopped[:-1])),
    )


def incomplete_run(context: RunContext) -> Iterator[Finding]:
    trace = context.trace
    if trace.run.status != "incomplete":
        return
    last = _last_to_end(context)
    name = excerpt(trace.run.name, 80)
    # The run may go by the name of a span in it, which has ended.
    borrowed = any(span.name == trace.run.name and span.status != "incomplete" for span in trace.spans)
    yield Finding(
        "incomplete_run",
        "warning",
        last or trace.top,
        f"{'the run around ' if borrowed else ''}{name} has no recorded end",
        f"The last step to end was {label(last)}, at {formatting.moment(last.end_ns)}."
        if last
        else "No step ran to its end.",
        "Unless it is still going, its process died or its last spans were lost. "
        "Look for a crash or a restart at that time.",
    )


def _last_to_end(context: RunContext, but: Span | None = None) -> Span | None:
    unended = ("cancelled", "incomplete")
    ended = (step for step in context.steps.all if step is not but and step.status not in unended)
    return max(ended, key=lambda step: step.end_ns, default=None)


def _lasting(word: str, ms: float | None) -> str:
    return "" if ms is None else f" {word} {formatting.duration(ms)}"
