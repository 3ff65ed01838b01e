"""Rules about how operations ended. None of them needs content."""

from collections import Counter
from collections.abc import Iterator

from samespan_analysis.analyses.diagnose.finding import Finding, RunContext
from samespan_analysis.analyses.failures import Failure, error_place, error_text, error_variant
from samespan_analysis.base import formatting
from samespan_analysis.base.text import excerpt
from samespan_analysis.model.messages import finish_reasons, gist
from samespan_analysis.model.spans import MODEL_KINDS, Span
from samespan_analysis.model.steps import label

_LENGTH_REASONS = {"length", "max_tokens", "max_output_tokens", "model_length"}

_CREDENTIALS = "Check the API key, and that it may use this model."
_ADVICE = {
    "400": "The provider refused the request. Check its size against the context window, and its parameters.",
    "401": _CREDENTIALS,
    "403": _CREDENTIALS,
    "404": "Check the model's name and the base URL.",
    "413": "The request was too large. Trim the history or the tool results.",
    "429": "Make fewer calls at once, retry with back-off, or raise the quota.",
    "tool_not_found": "The model asked for a tool it lacks. Register it, or take it out of the prompt.",
    "invalid_arguments": "Describe the tool's parameters more exactly, with an example of a valid call.",
}


def root_cause(context: RunContext) -> Iterator[Finding]:
    alike: dict[tuple[str, str | None, str, bool], list[Failure]] = {}
    for failure in context.failures:
        origin = failure.origin
        # An error in plumbing that no step noticed, such as a retried request, is not the agent's problem.
        noticed = failure.fatal or any(not span.is_plumbing for span in failure.chain)
        if origin.status == "error" and noticed:
            what = f"{label(origin)} failed{_in_step(origin)}"
            alike.setdefault((what, origin.error_type, error_variant(origin), failure.fatal), []).append(
                failure
            )

    for (what, error_type, variant, fatal), group in alike.items():
        origin, *above = group[0].chain
        evidence = []
        if message := error_text(origin):
            evidence.append(f'It said "{message}".')
        elif place := error_place(origin):
            evidence.append(f"It was raised at {place}.")
        if origin.kind == "tool" and (arguments := gist(context.steps.inputs(origin))):
            evidence.append(f"Its arguments were {arguments}.")
        if above:
            between = f" and {formatting.plural(len(above) - 1, 'span')} between" if above[1:] else ""
            evidence.append(f"The error arose here and took down {label(above[-1])}{between}.")
            if workflow := next((span for span in above if span.failed_step), None):
                evidence.append(f"It was{_in_step(workflow)} of {label(workflow)}.")
        if context.trace.run.status == "incomplete":
            evidence.append("Whether it ended the run is not recorded.")
        else:
            evidence.append("The run failed with it." if fatal else "It did not end the run.")
        if group[1:]:
            evidence.append(f"It happened {len(group):,} times.")
        yield Finding(
            "root_cause",
            "error" if fatal else "warning",
            origin,
            what + (f" with {excerpt(error_type, 80)}" if error_type else ""),
            " ".join(evidence),
            _advice(origin),
            (*above, *(failure.origin for failure in group[1:])),
            variant,
        )


def limit_hit(context: RunContext) -> Iterator[Finding]:
    for failure in context.failures:
        span = failure.origin
        if span.status != "limit":
            continue
        counts = Counter(label(step) for step in context.steps.under(span))
        busiest = ", ".join(f"{name} ×{count:,}" for name, count in counts.most_common(3))
        taken = f"{formatting.plural(counts.total(), 'step')}: {busiest}"
        yield Finding(
            "limit_hit",
            "error" if failure.fatal else "warning",
            span,
            f"{label(span)} hit its iteration limit",
            f"It was stopped after {taken}." if busiest else "No step was recorded below it.",
            "If the steps repeat, tell the model when to stop. If they make progress, raise the limit.",
            tuple(failure.chain[1:]),
        )


def cut_answer(context: RunContext) -> Iterator[Finding]:
    for span in context.steps.all:
        attributes = context.steps.attributes(span)
        if span.kind != "model" or not (reasons := _LENGTH_REASONS.intersection(finish_reasons(attributes))):
            continue
        evidence = f'The finish reason was "{min(reasons)}"'
        if span.output_tokens is not None:
            evidence += f" after {formatting.plural(span.output_tokens, 'output token')}"
        if isinstance(most := attributes.get("gen_ai.request.max_tokens"), int):
            evidence += f", with max_tokens at {most:,}"
        yield Finding(
            "cut_answer",
            "warning",
            span,
            f"an answer of {label(span)} was cut by length",
            evidence + ".",
            "Raise max_tokens or ask for a shorter answer. Reasoning counts against the limit too.",
        )


def _in_step(span: Span) -> str:
    return f" in step {excerpt(span.failed_step, 80)}" if span.failed_step else ""


def _advice(origin: Span) -> str:
    error_type = origin.error_type or ""
    if error_type in _ADVICE and (origin.kind in MODEL_KINDS or not error_type.isdigit()):
        return _ADVICE[error_type]
    if "timeout" in error_type.lower():
        return "Retry the call or allow it more time, and check the service behind it."
    if origin.kind in MODEL_KINDS:
        return "Check the provider's address and health. Retry with back-off, or add a fallback model."
    if origin.kind == "tool":
        return "Run the tool alone with the same arguments. Fix it, or return an error the model can act on."
    if origin.failed_step:
        return "No call below explains the error, so look in that step's own code."
    return "No step below explains the error, so look in this span's own code, hooks and output parsing."
