"""Reading one run of a trace that holds many, without the others' content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from samespan_analysis.ingest.conventions.content import add_content
from samespan_analysis.model.runs import Run
from samespan_analysis.model.scores import Batch, distinct
from samespan_analysis.model.traces import Trace
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.run_list import SCORED_RUN_COLUMNS, as_run
from samespan_analysis.store.sql.scores import scored_runs

TREE_FIELDS = (
    *("run_id", "weight", "kind", "agent", "counts_call", "counts_tokens", "lacks_tokens"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost"),
)
"""The fields of a span that depend on the rest of its trace."""


@dataclass
class StoredRun:
    """What the tables say of a run. They were made from its whole trace."""

    run: Run | None = None
    """`None` if it has gone meanwhile."""
    spans: dict[str, Sequence[Any]] = field(default_factory=dict)
    """Each span's `TREE_FIELDS`, by its id."""
    scores: set[tuple[Any, ...]] = field(default_factory=set)
    """The span id, name and time of each."""

    def restore(self, batch: Batch) -> Trace | None:
        spans = [span for span in batch.spans if span.span_id in self.spans]
        if self.run is None or not spans:
            return None
        for span in spans:
            add_content(span)
            for name, value in zip(TREE_FIELDS, self.spans[span.span_id], strict=True):
                setattr(span, name, value)
        scores = distinct(one for one in batch.scores if (one.span_id, one.name, one.time_ns) in self.scores)
        for score in scores:
            score.run_id = self.run.run_id
        return Trace.of(self.run, spans, scores)


def stored_runs(
    run_ids: Sequence[str], query: Callable[[str, Parameters], Sequence[Sequence[Any]]], dialect: Dialect
) -> list[StoredRun]:
    """One for each id, in order."""
    among, ids = dialect.among.format("run_id", "$run_ids"), {"run_ids": " ".join(run_ids)}
    found = {run_id: StoredRun() for run_id in run_ids}
    sql = f"SELECT {SCORED_RUN_COLUMNS} FROM {scored_runs(dialect)} WHERE {among}"
    for run in map(as_run, query(sql, ids)):
        found[run.run_id].run = run
    sql = f"SELECT run_id, span_id, {', '.join(TREE_FIELDS)} FROM span_rows WHERE {among}"
    for run_id, span_id, *values in query(sql, ids):
        found[run_id].spans[span_id] = values
    sql = f"SELECT run_id, span_id, name, time_ns FROM score_rows WHERE {among}"
    for run_id, *score in query(sql, ids):
        found[run_id].scores.add(tuple(score))
    return list(found.values())
