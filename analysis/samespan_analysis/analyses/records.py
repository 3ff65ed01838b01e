"""Runs, spans and scores as plain data: what `--json` prints and users' rules get. The keys are public."""

from dataclasses import asdict
from typing import Any

from samespan_analysis.model.runs import Run, add_up
from samespan_analysis.model.scores import Score, latest
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace


def span_record(trace: Trace, span: Span) -> dict[str, Any]:
    parent, totals = trace.parent(span), add_up([span])
    return {
        "run_id": _run_id(trace),
        "trace_id": span.trace_id,
        "span_id": span.span_id,
        "parent_id": parent.span_id if parent else None,
        "name": span.name,
        "kind": span.kind,
        "status": span.status,
        "error_type": span.error_type,
        "start_ms": (span.start_ns - trace.start_ns) / 1e6 if span.timed else None,
        "duration_ms": span.duration_ms,
        "agent": span.agent,
        "model": span.model,
        "tool": span.tool,
        "input_tokens": span.input_tokens if span.counts_tokens else None,
        "output_tokens": span.output_tokens if span.counts_tokens else None,
        "cost": span.cost if span.counts_tokens else None,
        "calls_without_tokens": totals.calls_without_tokens,
        "calls_without_cost": totals.calls_without_cost,
    }


def full_record(trace: Trace, span: Span) -> dict[str, Any]:
    return span_record(trace, span) | {"attributes": span.attributes}


def run_record(run: Run) -> dict[str, Any]:
    totals = run.totals
    return {
        "run_id": run.run_id if run.is_run else None,
        "trace_id": run.trace_id,
        "name": run.name,
        "status": run.status,
        "error_type": run.error_type,
        "service": run.service,
        "session": run.session,
        "user": run.user,
        "framework": run.framework,
        "start_ns": run.start_ns,
        "duration_ms": run.duration_ms,
        "first_token_ms": run.first_token_ms,
        "model_calls": totals.model_calls,
        "tool_calls": totals.tool_calls,
        "failed_tool_calls": totals.failed_tool_calls,
        "input_tokens": totals.input_tokens,
        "output_tokens": totals.output_tokens,
        "cost": totals.cost,
        "calls_without_tokens": totals.calls_without_tokens,
        "calls_without_cost": totals.calls_without_cost,
        "weight": run.weight,
        "scores": dict(run.scores),
    }


def latest_scores(trace: Trace) -> list[Score]:
    return latest(trace.scores, trace.run.span_id)


def score_records(trace: Trace) -> list[dict[str, Any]]:
    counting = set(map(id, latest_scores(trace)))
    return [asdict(score) | {"is_latest": id(score) in counting} for score in trace.scores]


def _run_id(trace: Trace) -> str | None:
    return trace.run.run_id if trace.run.is_run else None
