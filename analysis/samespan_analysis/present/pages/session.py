"""A session, and what links one of its runs to the others, as the page draws them."""

from collections.abc import Sequence

from samespan_analysis.analyses.dataflow.origins import Origin, Origins
from samespan_analysis.analyses.records import latest_scores
from samespan_analysis.analyses.sessions import Neighbours, Session, pauses_resumed
from samespan_analysis.model.histories import Line
from samespan_analysis.model.messages import gist
from samespan_analysis.model.spans import Link
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.present.pages.data import Data
from samespan_analysis.present.pages.messages import message_view, page_text
from samespan_analysis.present.pages.overview import run_list_entry
from samespan_analysis.present.scores import verdict
from samespan_analysis.present.sessions import session_headlines, speaker, turns_earlier


def session_view(session: Session, logs: LogLinks) -> Data:
    return {
        "id": session.id,
        "tiles": session_headlines(session),
        "has_content": bool(session.transcript.lines),
        "turns": [_turn(session, turn, logs) for turn in session.turns],
    }


def neighbours_view(found: Neighbours) -> Data:
    return {
        "turn": found.turn,
        "turns": found.turns,
        "previous": found.previous and found.previous.run_id,
        "next": found.next and found.next.run_id,
        "resumes": _link_targets(found.resumes),
        "resumed_by": [
            {"run": run.run_id, "status": run.status, "error_type": run.error_type}
            for run in found.resumed_by
        ],
    }


def origins_view(origins: Origins, trace: Trace) -> list[Data]:
    """What the run's model calls drew from earlier turns, those of its last call first."""
    found: dict[Line, Origin] = {}
    for span in reversed(trace.spans):
        for origin in origins.of(span):
            found.setdefault(origin.line, origin)
    return [
        {
            "run": origin.trace.run.run_id,
            "span": line.span.span_id,
            "speaker": speaker(line.span, line.message),
            "when": turns_earlier(origin.turns_earlier),
            "text": gist(list(line.message.parts), 400),
            "shared": origin.shared,
        }
        for line, origin in found.items()
    ]


def _turn(session: Session, turn: Trace, logs: LogLinks) -> Data:
    return {
        "run": run_list_entry(turn.run, logs),
        "resumes": _link_targets(pauses_resumed(turn)),
        "scores": [
            {
                "name": score.name,
                "verdict": verdict(score),
                "explanation": score.explanation and page_text(score.explanation),
            }
            for score in latest_scores(turn)
        ],
        "messages": [
            message_view(message, speaker(span, message)) | {"span": span.span_id, "is_earlier": is_earlier}
            for span, message, is_earlier in session.blocks(turn)
        ],
    }


def _link_targets(links: Sequence[Link]) -> list[Data]:
    """`TRACEID-SPANID` opens the run that has the span."""
    targets = dict.fromkeys((link.trace_id, link.span_id) for link in links)
    return [{"run": f"{trace_id}-{span_id}", "span": span_id} for trace_id, span_id in targets]
