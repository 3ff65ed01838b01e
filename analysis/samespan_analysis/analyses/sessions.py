"""A session as one conversation, and the runs that stand around one of its turns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from samespan_analysis.analyses.failures import error_text, failures
from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.model.messages import Message, Part
from samespan_analysis.model.runs import Run, Totals, add_up
from samespan_analysis.model.source import Filter, Source
from samespan_analysis.model.spans import Link, Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.model.transcript import Transcript, starts_and_ends

_MAX_EARLIER_TURNS = 500
_MAX_RUNS_SEARCHED = 200
_ALL = 2**60


class Block(NamedTuple):
    """A message or an error of a turn."""

    span: Span
    message: Message
    is_earlier: bool = False
    """Whether it is from a history that the turn was handed."""


@dataclass(frozen=True)
class Session:
    id: str
    turns: Sequence[Trace]
    """Oldest first."""

    @cached_property
    def transcript(self) -> Transcript:
        return Transcript(*self.turns)

    @cached_property
    def totals(self) -> Totals:
        return add_up(span for turn in self.turns for span in turn.spans)

    def blocks(self, turn: Trace) -> Iterator[Block]:
        """What a turn adds to the conversation, in the order of reading."""
        origins = {failure.origin for failure in failures(turn)}
        for span, is_start in starts_and_ends(turn):
            entry = self.transcript.entry(span)
            if is_start:
                yield from (Block(span, message) for message in entry.instructions)
                yield from (Block(span, message, True) for message in entry.earlier)
            yield from (Block(span, message) for message in (entry.before if is_start else entry.after))
            if span in origins and not is_start:
                text = ": ".join(filter(None, [span.error_type or span.status, error_text(span)]))
                yield Block(span, Message(None, (Part("text", text, text),), kind="error"))


def read_session(source: Source, name: str, where: Filter) -> Session:
    """Those of the session's runs that pass the filters."""
    if where.session in (None, name) and (turns := list(source.traces(replace(where, session=name)))):
        return Session(name, turns)
    narrowed = replace(where, session=None) != Filter()
    raise TraceNotFoundError(f"no run{' that passes the filters' * narrowed} is of the session {name!r}")


def session_runs(source: Source, name: str, where: Filter) -> list[Run]:
    """Like `read_session`, with figures only."""
    return source.runs(replace(where, session=name), order="oldest", limit=_ALL).runs


def turns_up_to(source: Source, trace: Trace, where: Filter) -> list[Trace]:
    """The run, after the newest turns that came before it in its session."""
    if not trace.run.session or not trace.run.is_run:
        return [trace]
    before = replace(where, session=trace.run.session, until_ns=trace.start_ns)
    return [*reversed(list(source.traces(before, order="newest", limit=_MAX_EARLIER_TURNS))), trace]


def pauses_resumed(trace: Trace) -> list[Link]:
    """The links from any of the run's spans to pauses in other runs."""
    return [
        link
        for span in trace.spans
        for link in span.links
        if link.attributes.get("samespan.link.type") == "resumes"
        and (link.trace_id != trace.trace_id or trace.get(link.span_id) is None)
    ]


def resumptions(source: Source, trace: Trace, where: Filter) -> list[Run]:
    """The runs that resumed this one. A link only leads backwards, so later runs are searched for one."""
    paused = [span for span in trace.spans if span.status == "paused"]
    if not paused:
        return []
    later = replace(where, since_ns=trace.start_ns)
    searches = [replace(later, session=trace.run.session)] if trace.run.session else []
    for search in [*searches, replace(later, agent=where.agent or paused[-1].agent)]:
        found = [
            other.run
            for other in source.traces(search, limit=_MAX_RUNS_SEARCHED)
            if any(
                link.trace_id == trace.trace_id and trace.get(link.span_id) for link in pauses_resumed(other)
            )
        ]
        if found:
            return found
    return []


@dataclass(frozen=True)
class Neighbours:
    """Where a run stands among others."""

    turn: int | None
    """From 1. `None` outside a session."""
    turns: int
    previous: Run | None
    next: Run | None
    resumes: list[Link]
    resumed_by: list[Run]


def neighbours(source: Source, trace: Trace, where: Filter, turns: Sequence[Run] | None = None) -> Neighbours:
    """Pass the session's `turns` if you have them already."""
    run = trace.run
    if turns is None:
        turns = session_runs(source, run.session, where) if run.session and run.is_run else []
    at = next((at for at, turn in enumerate(turns) if turn.run_id == run.run_id), None)
    return Neighbours(
        turn=None if at is None else at + 1,
        turns=len(turns),
        previous=turns[at - 1] if at else None,
        next=turns[at + 1] if at is not None and turns[at + 1 :] else None,
        resumes=pauses_resumed(trace),
        resumed_by=resumptions(source, trace, where),
    )
