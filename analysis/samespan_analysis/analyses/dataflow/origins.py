"""Finds where in a session's earlier turns a model's words came from."""

from dataclasses import dataclass

from samespan_analysis.analyses.dataflow.matching import clues, phrases, spelled
from samespan_analysis.model.histories import Line
from samespan_analysis.model.messages import Message, is_truncated
from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.model.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Origin:
    """A message or a tool's result that a model call of a later turn drew on."""

    line: Line
    trace: Trace
    turns_earlier: int
    shared: str
    """Words that both have, in lower case."""


class Origins:
    """Words are credited to the last tool that returned them, or else to the first message that had them."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._turns = {trace: number for number, trace in enumerate(transcript.traces)}
        self._holders: dict[str, list[Line]] = {}
        self._replies: dict[Span, list[Line]] = {}
        self._spelled: dict[str, str] = {}
        for line in transcript.lines:
            if line.is_output and line.span.kind == "model":
                self._replies.setdefault(line.span, []).append(line)
            for clue in clues(_text(line.message), values=_is_result(line)):
                self._holders.setdefault(clue, []).append(line)

    def of(self, call: Span) -> list[Origin]:
        """Tools' results first, and of each kind the newest first."""
        if call not in self._replies:
            return []
        reply, trace_of = self._replies[call], self._transcript.trace_of
        home, found = trace_of(call), dict[Line, str]()
        for clue in phrases(" ".join(_text(line.message) for line in reply)):
            holders = [line for line in self._holders.get(clue, ()) if line.number < reply[0].number]
            if not holders or any(trace_of(line.span) is home and _explains(line) for line in holders):
                continue
            line = next(filter(_is_result, reversed(holders)), holders[0])
            if line not in found and trace_of(line.span) is not home and self._was_told(call, clue):
                found[line] = clue
        return [
            Origin(
                line, trace_of(line.span), self._turns[home] - self._turns[trace_of(line.span)], found[line]
            )
            for line in sorted(found, key=lambda line: (not _is_result(line), -line.number))
        ]

    def _was_told(self, call: Span, clue: str) -> bool:
        """Whether the history had these words, if only in a summary, and the instructions did not."""
        for position, message in enumerate(self._transcript.inputs(call)):
            text = _text(message)
            if text not in self._spelled:
                self._spelled[text] = f" {spelled(text)} "
            if f" {clue} " in self._spelled[text]:
                return position > 0 or message.role != "system"
        return is_truncated(call.attributes)


def _text(message: Message) -> str:
    return "\n".join(part.text for part in message.parts if part.media is None)


def _is_result(line: Line) -> bool:
    return line.message.kind in ("result", "document") or line.message.role == "tool"


def _explains(line: Line) -> bool:
    """Whether a turn got the words for itself, and not from the history."""
    return _is_result(line) or (line.span.kind in AGENT_KINDS and not line.is_output)
