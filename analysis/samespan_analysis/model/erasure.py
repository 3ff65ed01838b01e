"""Which spans and scores of a trace belong to one user or session."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from samespan_analysis.model.runs import Run
from samespan_analysis.model.scores import Score
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import split_into_runs
from samespan_analysis.model.tree import SpanTree


class Subject(NamedTuple):
    """Whose runs are to be erased."""

    field: Literal["user", "session"]
    id: str

    def id_on(self, holder: Span | Run) -> str | None:
        return holder.user if self.field == "user" else holder.session

    def is_on(self, holder: Span | Run) -> bool:
        return self.id_on(holder) == self.id


class Share(NamedTuple):
    """A subject's part of one trace."""

    runs: list[Run]
    span_ids: set[str]
    scores: list[Score]
    is_whole_trace: bool


def share_of(subject: Subject, spans: Sequence[Span], scores: Iterable[Score]) -> Share:
    """Each run that has the subject's id on any span, with its scores.

    A span of no run, such as a socket's, is the subject's if the nearest id at or above it is. So is one with
    no id that leads only to the subject's spans, and all below it.
    """
    # Of two spans with one id the first counts.
    spans = sorted(spans, key=subject.is_on, reverse=True)
    tree, scores = SpanTree(spans), list(scores)
    parts = [part for part in split_into_runs(spans, scores) if part.run.is_run]
    own = [part for part in parts if subject.is_on(part.run) or any(map(subject.is_on, part.spans))]
    is_own = {span: False for part in parts for span in part.spans}
    is_own |= {span: True for part in own for span in part.spans}

    ids: dict[Span | None, str | None] = {None: None}
    for span in tree.top_down:
        ids[span] = subject.id_on(span) or ids[tree.parent(span)]
        if ids[span] is not None:
            is_own.setdefault(span, ids[span] == subject.id)
    below: dict[Span | None, set[bool]] = {}
    for span in reversed(tree.top_down):
        found = below.setdefault(span, set())
        found.update([is_own[span]] if span in is_own else [])
        below.setdefault(tree.parent(span), set()).update(found)
    for span in tree.top_down:
        # One that leads to nobody's spans is decided as its parent is, or else as the whole trace is.
        below[span] = below[span] or below[tree.parent(span)]
        is_own.setdefault(span, below[span] == {True})

    span_ids = {span.span_id for span in tree.spans if is_own[span]}
    is_whole = len(span_ids) == len(tree.spans)
    judged = [score for part in own for score in part.scores]
    judged += [score for score in scores if score.span_id in span_ids]
    return Share([part.run for part in own], span_ids, scores if is_whole else judged, is_whole)
