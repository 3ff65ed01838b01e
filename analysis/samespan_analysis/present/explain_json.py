"""The JSON of `show`, `diff` and `why`. docs/explain.md lists its keys."""

from typing import Any

from samespan_analysis.analyses.critical_path import critical_path
from samespan_analysis.analyses.diff import Difference
from samespan_analysis.analyses.records import full_record, run_record, span_record
from samespan_analysis.analyses.why import Explanation
from samespan_analysis.model.messages import gist
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace


def show_json(trace: Trace, top: Span | None) -> dict[str, Any]:
    shown = dict(trace.walk(top))
    return {
        "run": run_record(trace),
        "spans": [full_record(trace, span) | {"depth": depth} for span, depth in shown.items()],
        "critical_path": [
            {
                "span_id": segment.span.span_id,
                "start_ms": (segment.start_ns - trace.start_ns) / 1e6,
                "duration_ms": (segment.end_ns - segment.start_ns) / 1e6,
            }
            for segment in critical_path(trace)
            if segment.span in shown
        ],
    }


def diff_json(a: Trace, b: Trace, found: Difference) -> dict[str, Any]:
    return {
        "a": run_record(a),
        "b": run_record(b),
        "content_compared": found.content_compared,
        "first_difference": next((at for at, pair in enumerate(found.pairs) if pair is found.parting), None),
        "steps": [
            {
                "a": pair.a and span_record(a, pair.a),
                "b": pair.b and span_record(b, pair.b),
                "depth": pair.depth,
                "changes": pair.changes,
            }
            for pair in found.pairs
        ],
    }


def why_json(explanation: Explanation) -> dict[str, Any]:
    def step(span: Span) -> dict[str, Any]:
        context = explanation.contexts[span.trace_id]
        return span_record(context.trace, span) | {"output": gist(context.steps.outputs(span), 300)}

    return {
        "run": run_record(explanation.contexts[explanation.start.trace_id].trace),
        "span": step(explanation.start),
        "fed_by": [
            {
                "span": step(feed.link.source),
                "into": feed.into.span_id,
                "distance": feed.distance,
                "basis": feed.link.basis,
                "inferred": feed.link.inferred,
            }
            for feed in explanation.feeds
        ],
        "findings": [
            {"trace_id": finding.span.trace_id, "span_id": finding.span.span_id}
            | {key: getattr(finding, key) for key in ("rule", "severity", "title", "evidence", "suggestion")}
            for finding in explanation.findings
        ],
        "unfollowed_links": [
            {"trace_id": link.trace_id, "span_id": link.span_id} for link in explanation.unfollowed
        ],
    }
