"""Tries: the runs that together make one attempt at a task."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from samespan_analysis.model.source import Sample

CANDIDATE = "candidate"
TASK = "task"
"""The attributes that `samespan.evaluate()` gives each try."""

_SUMMED = (
    "duration_ms",
    "model_ms",
    "tool_ms",
    "own_ms",
    "model_calls",
    "tool_calls",
    "failed_tool_calls",
    "input_tokens",
    "output_tokens",
    "cost",
)
_NO_ANSWER = ("error", "limit", "cancelled", "incomplete")


def tries_of(runs: Iterable[Sample]) -> list[Sample]:
    """One sample for each try, from runs in the order of their start.

    The runs of one group, task and session are a try. A run with no session is a try by itself, unless it
    paused: then the group's next such run of the task is taken to resume it.
    """
    tries: list[list[Sample]] = []
    unfinished: dict[tuple[str | None, ...], list[Sample]] = {}
    for run in runs:
        key = (run.group, run.pair, run.session)
        turns = unfinished.pop(key, [])
        if not turns:
            tries.append(turns)
        turns.append(run)
        if run.session is not None or run.status == "paused":
            unfinished[key] = turns
    return [turns[0] if len(turns) == 1 else _total(turns) for turns in tries]


def _total(turns: Sequence[Sample]) -> Sample:
    """A turn with no answer decides the status, else the last does. Of a score, the last one counts."""
    sums: dict[str, Any] = {}
    for name in _SUMMED:
        parts = [getattr(turn, name) for turn in turns]
        sums[name] = None if None in parts else sum(parts)
    statuses = {turn.status for turn in turns}
    return replace(
        turns[0],
        status=next((status for status in _NO_ANSWER if status in statuses), turns[-1].status),
        first_token_ms=next((turn.first_token_ms for turn in turns if turn.first_token_ms is not None), None),
        scores={name: value for turn in turns for name, value in turn.scores.items()},
        weight=min(turn.weight for turn in turns),  # it is seen if any turn is
        **sums,
    )
