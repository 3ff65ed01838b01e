"""Runs, spans and scores as rows: dicts whose keys are attributes too. docs/python.md lists the keys."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from samespan_analysis.analyses.records import run_record, score_records, span_record
from samespan_analysis.model.messages import INPUT, OUTPUT
from samespan_analysis.model.runs import add_up
from samespan_analysis.model.scores import Score
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Row(dict[str, Any]):
    """The keys are flat values, which make a table's columns. What is nested is an attribute alone."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a {type(self).__name__} has no {name!r}; it has {', '.join(self)}")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class ScoreRow(Row):
    __slots__ = ()


class SpanRow(Row):
    __slots__ = ("attributes",)

    attributes: dict[str, Any]


class RunRow(Row):
    __slots__ = ("scores", "spans")

    spans: list[SpanRow]
    scores: dict[str, float]


@dataclass(frozen=True, repr=False)
class Traces:
    """What `samespan.load` gives. Each list can go into `pandas.DataFrame`; the whole stands for its runs."""

    runs: list[RunRow]
    spans: list[SpanRow]
    scores: list[ScoreRow]
    damaged: list[str]
    """A message for each line or file that could not be read."""

    def __iter__(self) -> Iterator[RunRow]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        return f"<Traces: {len(self.runs):,} runs, {len(self.spans):,} spans, {len(self.scores):,} scores>"


def run_row(trace: Trace, attributes: Sequence[str]) -> RunRow:
    run, row = trace.run, RunRow(run_record(trace.run))
    row.scores = row.pop("scores")
    row["start_time"] = _moment(row.pop("start_ns"))
    row |= {part: getattr(run.time, part, None) for part in ("model_ms", "tool_ms", "own_ms")}
    row["cache_read_tokens"] = run.totals.cache_read_tokens
    row.spans = span_rows(trace)
    for name in attributes:
        row.setdefault(name, _first_value(trace, name))
    return row


def span_rows(trace: Trace) -> list[SpanRow]:
    return [_span_row(trace, span) for span in trace.spans]


def score_rows(trace: Trace) -> list[ScoreRow]:
    return list(map(_score_row, score_records(trace)))


def stray_score_row(score: Score) -> ScoreRow:
    """For a score whose run is not there."""
    return _score_row(asdict(score) | {"is_latest": False})


def _span_row(trace: Trace, span: Span) -> SpanRow:
    row, totals = SpanRow(span_record(trace, span)), add_up([span])
    row |= {key: getattr(span, key) for key in ("service", "framework", "session", "provider")}
    row |= {key: getattr(totals, key) for key in ("model_calls", "tool_calls", "failed_tool_calls")}
    row["cache_read_tokens"] = span.cache_read_tokens if span.counts_tokens else None
    row["start_time"] = _moment(span.start_ns) if span.timed else None
    row["weight"] = trace.run.weight
    row.attributes = span.attributes
    # Spans share equal messages, and a user may change one. This is several times faster than `deepcopy`.
    for key in row.attributes.keys() & {INPUT, OUTPUT}:
        row.attributes[key] = [pickle.loads(pickle.dumps(message)) for message in row.attributes[key]]
    return row


def _score_row(record: Mapping[str, Any]) -> ScoreRow:
    row = ScoreRow(record)
    row["time"] = _moment(row.pop("time_ns"))
    return row


def _first_value(trace: Trace, name: str) -> Any:
    values = (held.get(name) for span in trace.spans for held in (span.attributes, span.resource))
    return next((value for value in values if value not in (None, "")), None)


def _moment(time_ns: int) -> datetime | None:
    return _EPOCH + timedelta(microseconds=time_ns // 1000) if time_ns else None
