"""One run, as the page draws it. Spans are listed in the order of the tree, and named by their place."""

from collections.abc import Mapping

from samespan_analysis.analyses.comparing.evaluations import task_of_try
from samespan_analysis.analyses.critical_path import critical_path
from samespan_analysis.analyses.dataflow.provenance import starting_point
from samespan_analysis.analyses.diagnose.diagnoser import Diagnosis
from samespan_analysis.analyses.diagnose.finding import RunContext
from samespan_analysis.analyses.graph import collaboration, subject
from samespan_analysis.analyses.records import latest_scores
from samespan_analysis.base import formatting
from samespan_analysis.model.messages import MESSAGE_ATTRIBUTES
from samespan_analysis.model.runs import Run
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.model.transcript import Transcript
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.present.pages.data import Data
from samespan_analysis.present.pages.messages import page_text
from samespan_analysis.present.pages.overview import run_list_entry
from samespan_analysis.present.pages.span_details import ValuePool, span_details
from samespan_analysis.present.scores import judged_step, verdict
from samespan_analysis.present.tables import Headline
from samespan_analysis.present.totals import usage_headlines

MAX_DETAIL_CHARACTERS = 8_000_000


def run_view(diagnosis: Diagnosis, logs: LogLinks) -> Data:
    context, trace = diagnosis.context, diagnosis.context.trace
    walk = list(trace.walk())
    places = {span: place for place, (span, _) in enumerate(walk)}
    agents = list(dict.fromkeys(span.agent for span in trace.spans if span.agent and span.kind != "workflow"))
    colours: dict[str | None, int] = {name: index for index, name in enumerate(agents)}
    rows: dict[Span, Data] = {
        span: {
            "id": span.span_id,
            "name": span.name,
            "label": subject(span),
            "kind": span.kind,
            "depth": depth,
            "parent": places[parent] if (parent := trace.parent(span)) else None,
            "colour": colours.get(span.agent),
            "start": (span.start_ns - trace.start_ns) / 1e6,
            "end": (span.end_ns - trace.start_ns) / 1e6,
            "timed": span.timed,
            "duration": formatting.duration(span.duration_ms),
            "status": span.status,
            "error_type": span.error_type,
            "failed_step": span.failed_step,
            "plumbing": span.is_plumbing,
            "critical": [],
            "fed_by": [],
            "other_runs": _other_runs(trace, span),
        }
        for span, depth in walk
    }
    _add_critical_path(context, rows)
    _add_links(context, rows, places)
    scores = latest_scores(trace)
    labels = [(score.name, score.label) for score in scores if score.label is not None]
    return {
        # A report filters by label from its entries.
        "run": run_list_entry(trace.run, logs) | {"labels": labels, "task": task_of_try(trace)},
        "size": trace.run.spans + len(trace.scores),
        "scores": [
            {
                "name": score.name,
                "verdict": verdict(score),
                "explanation": score.explanation and page_text(score.explanation),
                "span": places[step] if (step := judged_step(trace, score)) else None,
            }
            for score in scores
        ],
        "tiles": _tiles(trace.run),
        "length": (trace.end_ns - trace.start_ns) / 1e6,
        "has_content": any(not MESSAGE_ATTRIBUTES.isdisjoint(span.attributes) for span in trace.spans),
        "agents": agents,
        "first": places[starting_point(trace)],
        "graph": _graph(context, rows, places, colours),
        "pool": _add_details(diagnosis, rows),
        "spans": list(rows.values()),
        "findings": [
            {
                "span": places.get(finding.span),
                "severity": finding.severity,
                "title": finding.title,
                "evidence": finding.evidence,
                "suggestion": finding.suggestion,
            }
            for finding in diagnosis.findings
        ],
    }


def _tiles(run: Run) -> list[Headline]:
    def spent(part: str, where: str) -> str:
        return f"{formatting.duration(getattr(run.time, part))} in {where}" if run.time else ""

    totals = run.totals
    failed = f"{totals.failed_tool_calls:,} failed" if totals.failed_tool_calls else ""
    tiles = [Headline("Time", formatting.duration(run.duration_ms), spent("own_ms", "the framework"))]
    if run.first_token_ms is not None:
        tiles.append(Headline("First token", formatting.duration(run.first_token_ms), "after the start"))
    tiles += [
        Headline("Model calls", formatting.count(totals.model_calls), spent("model_ms", "models")),
        Headline(
            "Tool calls",
            formatting.count(totals.tool_calls),
            ", ".join(filter(None, [failed, spent("tool_ms", "tools alone")])),
        ),
        *usage_headlines(totals),
    ]
    if run.weight != 1:
        tiles.append(Headline("Sampled", f"1 in {formatting.count(run.weight)}", "and so weighted in totals"))
    return tiles


def _other_runs(trace: Trace, span: Span) -> list[Data]:
    """`TRACEID-SPANID` opens the run that has the span."""
    return [
        {
            "run": f"{link.trace_id}-{link.span_id}",
            "span": link.span_id,
            "how": "resumed here" if link.attributes.get("samespan.link.type") == "resumes" else "span link",
        }
        for link in span.links
        if link.trace_id != span.trace_id or trace.get(link.span_id) is None
    ]


def _add_critical_path(context: RunContext, rows: Mapping[Span, Data]) -> None:
    trace = context.trace
    for segment in critical_path(trace):
        times = [(time_ns - trace.start_ns) / 1e6 for time_ns in (segment.start_ns, segment.end_ns)]
        rows[segment.span]["critical"].append(times)
        span: Span | None = segment.span
        while span and "on_path" not in rows[span]:
            rows[span]["on_path"] = True
            span = trace.parent(span)


def _add_links(context: RunContext, rows: Mapping[Span, Data], places: Mapping[Span, int]) -> None:
    for link in context.links:
        rows[link.target]["fed_by"].append(
            {
                "span": places[link.source],
                "how": link.reason,
                "inside": context.steps.contains(link.target, link.source),
            }
        )


def _add_details(diagnosis: Diagnosis, rows: Mapping[Span, Data]) -> list[object]:
    """As many as fit, those with a finding first. The dashboard fetches the others on demand."""
    pool, transcript = ValuePool(), Transcript(diagnosis.context.trace)
    for span in dict.fromkeys([*(finding.span for finding in diagnosis.findings), *rows]):
        if pool.characters > MAX_DETAIL_CHARACTERS:
            break
        if span in rows:
            rows[span]["details"] = span_details(transcript, span, pool)
    return pool.values


def _graph(
    context: RunContext,
    rows: Mapping[Span, Data],
    places: Mapping[Span, int],
    colours: Mapping[str | None, int],
) -> Data:
    graph = collaboration(context)
    for index, node in enumerate(graph.nodes):
        for span in node.spans:
            rows[span]["node"] = index
    return {
        "note": graph.note,
        "nodes": [
            {
                "kind": node.kind,
                "name": node.name,
                "about": node.about,
                "failed": bool(node.failures),
                "colour": colours.get(node.agent),
                "span": places[(node.failures or node.spans)[0]] if node.spans else None,
            }
            for node in graph.nodes
        ],
        "edges": [
            {"source": edge.source, "target": edge.target, "kind": edge.kind, "label": edge.label}
            for edge in graph.edges
        ],
    }
