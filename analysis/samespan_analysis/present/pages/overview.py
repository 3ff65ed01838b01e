"""The overview's data: the summary, and the entries of the run list."""

from samespan_analysis.analyses.summary import Summary
from samespan_analysis.base import formatting
from samespan_analysis.model.runs import Run
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.present.pages.data import Data
from samespan_analysis.present.scores import run_scores
from samespan_analysis.present.summary import damage_note, summary_headlines, summary_notes, summary_tables
from samespan_analysis.present.totals import all_tokens, cost

PAGE_SIZE = 25


def overview_view(summary: Summary) -> Data:
    return {
        "tiles": summary_headlines(summary),
        "notes": summary_notes(summary),
        "breakdowns": summary_tables(summary),
        "damaged": damage_note(summary.damaged),
    }


def run_list_entry(run: Run, logs: LogLinks) -> Data:
    """A run as the run list draws, filters and orders it."""
    return {
        "id": run.run_id,
        "trace_id": run.trace_id,
        "is_run": run.is_run,
        "name": run.name,
        "label": run.label,
        "start_ms": run.start_ns / 1e6,
        "duration": formatting.duration(run.duration_ms),
        "duration_ms": run.duration_ms,
        "split": run.time and [run.time.model_ms, run.time.tool_ms, run.time.own_ms],
        "status": run.status,
        "failed": run.failed,
        "error_type": run.error_type,
        "service": run.service,
        "services": run.services,
        "session": run.session,
        "user": run.user,
        "framework": run.framework,
        "frameworks": run.frameworks,
        "agents": run.agents,
        "models": run.models,
        "tools": run.tools,
        "spans": run.spans,
        "tokens": all_tokens(run.totals),
        "cost": cost(run.totals),
        "scores": list(run.scores.items()),
        "score_text": run_scores(run.scores),
        "log_url": logs.to(run),
    }
