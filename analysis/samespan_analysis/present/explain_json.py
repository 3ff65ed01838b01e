"""The JSON of `show`, `diff` and `why`. docs/explain.md lists its keys."""

from typing import Any

from samespan_analysis.analyses.critical_path import critical_path
from samespan_analysis.analyses.diff import Difference
from samespan_analysis.analyses.records import full_record, run_record, score_records, span_record
from samespan_analysis.analyses.sessions import Neighbours, Session
from samespan_analysis.analyses.why import Explanation
from samespan_analysis.model.messages import Message, gist
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace


def show_json(traces: list[Trace], top: Span | None, around: Neighbours | None) -> dict[str, Any]:
    runs = [run_record(trace.run) for trace in traces if trace.run.is_run]
    in_trace = {span.span_id: trace for trace in traces for span in trace.spans}
    spans, path = [], []
    for trace in traces:
        shown = dict(trace.walk(top))
        for span, depth in shown.items():
            spans.append(full_record(trace, span) | {"depth": depth})
            if in_trace.get(span.parent_id or "", trace) is not trace:
                spans[-1]["parent_id"] = span.parent_id
        if trace.run.is_run or not runs:
            path += [
                {
                    "span_id": segment.span.span_id,
                    "start_ms": (segment.start_ns - trace.start_ns) / 1e6,
                    "duration_ms": (segment.end_ns - segment.start_ns) / 1e6,
                }
                for segment in critical_path(trace)
                if segment.span in shown
            ]
    return {
        "run": runs[-1] if runs else run_record(traces[0].run),
        "runs": runs,
        "neighbours": around and _neighbours(around),
        "spans": spans,
        "critical_path": path,
        "scores": [record for trace in traces for record in score_records(trace)],
    }


def _neighbours(around: Neighbours) -> dict[str, Any]:
    return {
        "turn": around.turn,
        "previous": around.previous and around.previous.run_id,
        "next": around.next and around.next.run_id,
        "resumes": [{"trace_id": link.trace_id, "span_id": link.span_id} for link in around.resumes],
        "resumed_by": [run.run_id for run in around.resumed_by],
    }


def session_json(session: Session) -> dict[str, Any]:
    return {
        "session": session.id,
        "turns": [
            {
                "run": run_record(turn.run),
                "scores": score_records(turn),
                "messages": [
                    _message(message)
                    | {"span_id": span.span_id, "agent": span.agent, "from_history": earlier}
                    for span, message, earlier in session.blocks(turn)
                ],
            }
            for turn in session.turns
        ],
    }


def _message(message: Message) -> dict[str, Any]:
    parts = [
        {
            "type": part.type,
            "text": part.media or part.text,
            "tool": part.tool,
            "call_id": part.call_id,
            "is_cut": part.cut is not None,
            "missing_characters": part.cut.missing if part.cut else 0,
        }
        for part in message.parts
    ]
    return {key: getattr(message, key) for key in ("kind", "role", "name", "omitted_before")} | {
        "parts": parts
    }


def diff_json(a: Trace, b: Trace, found: Difference) -> dict[str, Any]:
    return {
        "a": run_record(a.run),
        "b": run_record(b.run),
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
        context = explanation.contexts[span]
        return span_record(context.trace, span) | {"output": gist(context.steps.outputs(span), 300)}

    return {
        "run": run_record(explanation.contexts[explanation.start].trace.run),
        "span": step(explanation.start),
        "fed_by": [
            {
                "span": step(feed.link.source),
                "into": feed.into.span_id,
                "distance": feed.distance,
                "basis": feed.link.basis,
                "inferred": feed.link.inferred,
                "turns_earlier": explanation.turns_earlier.get(explanation.contexts[feed.link.source].trace),
                "message": feed.origin and _message(feed.origin.line.message),
                "shared_words": feed.origin and feed.origin.shared,
            }
            for feed in explanation.feeds
        ],
        "findings": [
            {key: step(finding.span)[key] for key in ("run_id", "trace_id", "span_id")}
            | {key: getattr(finding, key) for key in ("rule", "severity", "title", "evidence", "suggestion")}
            for finding in explanation.findings
        ],
        "unfollowed_links": [
            {"trace_id": link.trace_id, "span_id": link.span_id} for link in explanation.unfollowed
        ],
    }
