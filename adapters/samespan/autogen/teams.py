"""Team runs, and their pauses for a person."""

import re
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from samespan.autogen import reading
from samespan.autogen.framework import AUTOGEN, AutoGenWatch, chosen, is_a
from samespan_core.base.guard import report
from samespan_core.context.pauses import Pause
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import AgentRun, running

# AutoGen passes over keys that it does not know, so such a state also loads without samespan.
_STATE_KEY = "samespan_pause"
_TURN_LIMIT = re.compile(r"Maximum number of turns \d+ reached\.")
_MESSAGE_LIMIT = re.compile(r"Maximum number of messages \d+ reached, current message count: \d+")

_pauses: weakref.WeakKeyDictionary[Any, Pause] = weakref.WeakKeyDictionary()


class TeamRun(AgentRun):
    cause: BaseException | None = None
    """The first exception of a member or the manager. The caller gets only its text."""


def open_run(team: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if running(TeamRun, team):
        return None
    name, description = chosen(team, "name"), chosen(team, "description")
    run = TeamRun(AUTOGEN, name, workflow=True, description=description, source=team)
    return _RunWatch(run, team, kwargs.get("task"))


class _RunWatch(AutoGenWatch[TeamRun]):
    def __init__(self, run: TeamRun, team: Any, task: Any) -> None:
        super().__init__(run)
        self._team, self._task = team, task

    def on_start(self) -> None:
        self.operation.resumes(_pause_of(self._team))
        self.operation.record_input(reading.task(self._task, None))

    def on_item(self, item: Any) -> None:
        if is_a(item, "TaskResult"):
            self.on_result(item)
            self.operation.end()

    def on_result(self, result: Any) -> None:
        if not is_a(result, "TaskResult"):
            return
        run, team = self.operation, self._team
        last = next(
            (message for message in reversed(result.messages) if is_a(message, "BaseChatMessage")), None
        )
        if run.wants_content and not _repeats_task(result.messages, self._task):
            run.record_output(reading.answer(last))
        if _waits_for_person(team, last):
            _set_pause(team, run.pause())
        else:
            _set_pause(team, None)
            if _was_cut_off(team, result.stop_reason or ""):
                run.outcome = "limit"

    def on_error(self, error: BaseException) -> None:
        if type(error) is RuntimeError:
            self.operation.error = self.operation.cause
        super().on_error(error)

    def on_end(self) -> None:
        self.operation.cause = None
        super().on_end()


def note_cause(instance: Any, args: Args, kwargs: Kwargs) -> None:
    if (run := running(TeamRun)) and run.cause is None:
        run.cause = argument(args, kwargs, 0, "exc")


def _repeats_task(messages: Sequence[Any], task: Any) -> bool:
    """A team's result begins with its task, and may hold nothing else."""
    if isinstance(task, str):
        return (
            len(messages) == 1
            and messages[0].source == "user"
            and getattr(messages[0], "content", None) == task
        )
    given = task if isinstance(task, list) else [task]
    return bool(messages) and any(messages[-1] is message for message in given)


def _waits_for_person(team: Any, last: Any) -> bool:
    if not is_a(last, "HandoffMessage"):
        return False
    return all(is_a(member, "UserProxyAgent") for member in _members(team) if member.name == last.target)


def _members(team: Any) -> Iterator[Any]:
    """Also those of inner teams, whose messages end up in the outer team's result."""
    for member in getattr(team, "_participants", ()):
        yield member
        if is_a(member, "Team"):
            yield from _members(member)


def _was_cut_off(team: Any, reason: str) -> bool:
    """A limit that is a team's only way to stop is its plan, and no sign of trouble."""
    condition = getattr(team, "_termination_condition", None)
    ends_by_itself = is_a(team, "GraphFlow") or is_a(team, "MagenticOneGroupChat")
    if _TURN_LIMIT.fullmatch(reason):
        return ends_by_itself or condition is not None
    if _MESSAGE_LIMIT.fullmatch(reason):
        return ends_by_itself or is_a(condition, "OrTerminationCondition")
    return reason == "Max rounds reached."


def _can_pause(team: Any) -> bool:
    return type(team).__hash__ is not None


def _pause_of(team: Any) -> Pause | None:
    return _pauses.get(team) if _can_pause(team) else None


def _set_pause(team: Any, pause: Pause | None) -> None:
    if _can_pause(team):
        if pause is None:
            _pauses.pop(team, None)
        else:
            _pauses[team] = pause


async def save_pause(wrapped: Callable[..., Any], team: Any, args: Args, kwargs: Kwargs) -> Any:
    state = await wrapped(*args, **kwargs)
    try:
        if pause := _pause_of(team):
            return {**state, _STATE_KEY: pause.dump()}
    except Exception as failure:
        report(failure)
    return state


async def load_pause(wrapped: Callable[..., Any], team: Any, args: Args, kwargs: Kwargs) -> Any:
    result = await wrapped(*args, **kwargs)
    try:
        state = argument(args, kwargs, 0, "state")
        _set_pause(team, Pause.load(state.get(_STATE_KEY)) if isinstance(state, Mapping) else None)
    except Exception as failure:
        report(failure)
    return result


async def forget_pause(wrapped: Callable[..., Any], team: Any, args: Args, kwargs: Kwargs) -> Any:
    result = await wrapped(*args, **kwargs)
    try:
        _set_pause(team, None)
    except Exception as failure:
        report(failure)
    return result
