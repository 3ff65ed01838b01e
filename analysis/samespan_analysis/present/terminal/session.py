"""A session as one conversation."""

from samespan_analysis.analyses.records import latest_scores
from samespan_analysis.analyses.sessions import Session, pauses_resumed
from samespan_analysis.base import formatting
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.scores import verdict
from samespan_analysis.present.sessions import session_headlines, speaker
from samespan_analysis.present.terminal.lines import CONTENT_HINT, Lines, id_width, run_status
from samespan_analysis.present.terminal.messages import write_message
from samespan_analysis.present.totals import cost


def print_session(session: Session) -> None:
    lines = Lines()
    lines.paragraph((f"Session {session.id}", "bold"))
    figures = [
        f"{one.label} {one.value}" + (f" ({one.note})" if one.note else "")
        for one in session_headlines(session)
    ]
    lines.paragraph(" · ".join(figures))
    for number, turn in enumerate(session.turns, 1):
        lines.line()
        _write_turn(lines, session, turn, number)
    if not session.transcript.lines:
        lines.line()
        lines.paragraph((f"This session has no content. {CONTENT_HINT}", "dim"))


def _write_turn(lines: Lines, session: Session, turn: Trace, number: int) -> None:
    run, ids = turn.run, id_width(turn.spans)
    lines.uncut((f"Turn {number}", "bold"), "  ", run_status(run), (f"  run {run.run_id}", "dim"))
    facts = [
        formatting.moment(run.start_ns),
        formatting.duration(run.duration_ms),
        f"cost {cost(run.totals)}",
    ]
    facts += [f"{score.name} {verdict(score)}" for score in latest_scores(turn)]
    lines.paragraph(" · ".join(facts))
    for link in pauses_resumed(turn):
        lines.uncut((f"Resumes {link.trace_id}-{link.span_id}", "dim"))
    for span, message, is_earlier in session.blocks(turn):
        after = "  (from the history)" if is_earlier else f"  {span.span_id[:ids]}"
        write_message(lines, message, speaker(span, message), after)
