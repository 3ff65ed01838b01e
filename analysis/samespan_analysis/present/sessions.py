"""The words and figures of a session, the same in the terminal and on the page."""

from samespan_analysis.analyses.sessions import Session
from samespan_analysis.base import formatting
from samespan_analysis.model.messages import Message
from samespan_analysis.model.spans import Span
from samespan_analysis.model.steps import label
from samespan_analysis.present.tables import Headline
from samespan_analysis.present.totals import usage_headlines

_ABOUT_A_STEP = {
    "arguments": "{} ran with",
    "query": "Query of {}",
    "result": "Result of {}",
    "document": "Document from {}",
    "error": "Error in {}",
}


def session_headlines(session: Session) -> list[Headline]:
    runs = [turn.run for turn in session.turns]
    failed, sampled = sum(run.failed for run in runs), any(run.weight != 1 for run in runs)
    notes = [f"{failed:,} failed" * bool(failed), "sampled, so some may be missing" * sampled]
    times = [run.duration_ms for run in runs if run.duration_ms is not None]
    spent = formatting.duration(sum(times) if times else None, at_least=len(times) < len(runs))
    return [
        Headline("Turns", formatting.count(len(runs)), ", ".join(filter(None, notes))),
        Headline("Time", spent, "in its turns"),
        *usage_headlines(session.totals),
    ]


def speaker(span: Span, message: Message) -> str:
    """Such as `user`, `assistant · scout` or `Result of tool weather`."""
    if message.role is None:
        return _ABOUT_A_STEP[message.kind].format(label(span))
    name = message.name or (span.agent if message.role in ("assistant", "system") else None)
    return f"{message.role} · {name}" if name else message.role


def turns_earlier(turns: int) -> str:
    return f"{formatting.plural(turns, 'turn')} earlier"
