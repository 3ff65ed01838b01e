"""Where each failure arose, and how far up it went."""

import re
from dataclasses import dataclass

from samespan_analysis.base.text import excerpt
from samespan_analysis.model.spans import FAILED_STATUSES, Span
from samespan_analysis.model.traces import Trace

# A word with a digit in it is an id, an amount or a time, unless it could be an HTTP error's status.
# Of ASCII, or a whole Chinese sentence would be one such word.
_PARTICULAR = re.compile(r"(?<![\w-])(?![45]\d\d(?![\w-]|\.\d))[\w-]*\d[\w-]*(?:\.\d\w*)*", re.ASCII)
_FRAME = re.compile(r'^ *File "(?:[^"\n]*[/\\])?([^"/\\\n]+)", line (\d+)', re.MULTILINE)
_STACK_END = 2000
_COMPARED_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class Failure:
    origin: Span
    chain: list[Span]
    """The origin, then each span above that failed because of it."""
    fatal: bool
    """Whether the run failed with it."""


def failures(trace: Trace) -> list[Failure]:
    """Errors and limits in order of time, each once however many spans it passed through."""
    blamed: dict[Span, Span] = {}
    # What a span passes up: itself if it failed, or the failures below a span that is only plumbing.
    raised: dict[Span, Span] = {}
    for span, _ in reversed(list(trace.walk())):
        children = trace.children(span)
        below = [raised[child] for child in children if child in raised]
        if span.status in FAILED_STATUSES:
            raised[span] = span
            last_start = max((child.start_ns for child in children if not child.is_plumbing), default=0)
            if suspects := [one for one in below if _explains(one, span, last_start)]:
                blamed[span] = max(suspects, key=lambda one: (one.error_type == span.error_type, one.end_ns))
        elif below and span.kind == "other":
            raised[span] = max(below, key=lambda one: one.end_ns)

    passed_to = {cause: span for span, cause in blamed.items()}
    decisive = trace.ending if trace.run.failed else None
    found = []
    for span in trace.spans:
        if span.status in FAILED_STATUSES and span not in blamed:
            chain = [span]
            while chain[-1] in passed_to:
                chain.append(passed_to[chain[-1]])
            found.append(Failure(span, chain, decisive in chain))
    return found


def error_text(span: Span, limit: int = 200) -> str | None:
    """The error's message, which is recorded only with content."""
    messages = [event.attributes.get("exception.message") for event in span.events]
    text = next((message for message in messages if message), span.status_message)
    return excerpt(str(text), limit) if text and text != span.error_type else None


def error_place(span: Span) -> str | None:
    """The file and line at which its exception was raised, which are recorded also without content."""
    stacks = [str(event.attributes.get("exception.stacktrace", ""))[-_STACK_END:] for event in span.events]
    frames = _FRAME.findall("\n".join(stacks))
    return excerpt(":".join(frames[-1]), 80) if frames else None


def error_variant(span: Span) -> str:
    """What tells errors of one type apart: the message without its ids and numbers, or else the place."""
    # Cut again without the ids, or where it ends would depend on their lengths.
    message = error_text(span, 4 * _COMPARED_LENGTH)
    return _PARTICULAR.sub("#", message)[:_COMPARED_LENGTH] if message else error_place(span) or ""


def _explains(child: Span, span: Span, last_start: int) -> bool:
    work_went_on = last_start >= child.end_ns and last_start > child.start_ns
    if span.status == "limit":
        return child.status == "limit" and not work_went_on
    if not work_went_on:
        return True
    # Other branches may go on while an error is on its way up.
    arose_here = any(event.name == "exception" for event in span.events)
    return span.error_type is not None and child.error_type == span.error_type and not arose_here
