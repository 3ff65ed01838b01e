"""Team runs, and their pauses for a person."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from samespan.autogen import messages
from samespan.autogen.classes import is_a, unless_default
from samespan.autogen.errors import AutoGenReader
from samespan_core.hooks import Call, Observer, Progress
from samespan_core.hooks.saved_pauses import PAUSE_KEY
from samespan_core.operations import AgentRun

_TURN_LIMIT = re.compile(r"Maximum number of turns \d+ reached\.")
_MESSAGE_LIMIT = re.compile(r"Maximum number of messages \d+ reached, current message count: \d+")


class TeamRun(AutoGenReader[AgentRun]):
    """Reads a team's `run` and `run_stream`."""

    cause: BaseException | None = None
    """The first exception of a member or the manager. The caller gets only its text."""

    def start(self, call: Call) -> AgentRun:
        name, description = (unless_default(call.instance, field) for field in ("name", "description"))
        return AgentRun(call.framework, name, workflow=True, description=description)

    def on_start(self) -> None:
        self.operation.resumes(self.call.pauses.get(self.call.instance))

    def read_input(self, call: Call) -> None:
        self.operation.record_input(messages.task(call.get("task"), None))

    def on_item(self, item: Any) -> Progress:
        if is_a(item, "HandoffMessage"):
            # A consumer may leave here, just before the result.
            team = self.call.instance
            stops = _stops_at(getattr(team, "_termination_condition", None), item.target)
            return Progress.PAUSED if stops and _waits_for_person(team, item) else Progress.RUNNING
        return Progress.FINAL if is_a(item, "TaskResult") else Progress.SKIP_CLASS

    def on_result(self, result: Any) -> None:
        run, team = self.operation, self.call.instance
        if not is_a(result, "TaskResult"):
            if self.progress is Progress.PAUSED:
                self.call.pauses.keep(team, run.pause())
            return
        self.progress = Progress.COMPLETE
        last = next((item for item in reversed(result.messages) if is_a(item, "BaseChatMessage")), None)
        if run.wants_content and not _is_only_task(result.messages, self.call.get("task")):
            run.record_output(messages.answer(last))
        self.call.pauses.keep(team, run.pause() if _waits_for_person(team, last) else None)
        if run.outcome is None and _hit_limit(team, result.stop_reason or ""):
            run.outcome = "limit"

    def on_error(self, error: BaseException) -> None:
        super().on_error(self.cause if type(error) is RuntimeError and self.cause is not None else error)

    def on_end(self) -> None:
        # Its traceback leads back to this reader.
        self.cause = None


def note_cause(call: Call) -> None:
    if (run := TeamRun.running()) and run.cause is None:
        run.cause = call["exc"]


class PauseLoader(Observer):
    """Gives a team the pause of the state that it has loaded, and none after a reset."""

    def on_result(self, result: Any) -> None:
        state = self.call.get("state")
        saved = state.get(PAUSE_KEY) if isinstance(state, Mapping) else None
        self.call.pauses.restore(self.call.instance, saved)


def _is_only_task(thread: Sequence[Any], task: Any) -> bool:
    """Whether a team's messages, which begin with its task, hold nothing else."""
    if isinstance(task, str):
        return len(thread) == 1 and thread[0].source == "user" and getattr(thread[0], "content", None) == task
    given = task if isinstance(task, list) else [task]
    return bool(thread) and any(thread[-1] is message for message in given)


def _waits_for_person(team: Any, last: Any) -> bool:
    if not is_a(last, "HandoffMessage"):
        return False
    return all(is_a(member, "UserProxyAgent") for member in _members(team) if member.name == last.target)


def _stops_at(condition: Any, target: str) -> bool:
    """Whether a handoff to this target is enough to meet a termination condition."""
    if is_a(condition, "OrTerminationCondition"):
        return any(_stops_at(member, target) for member in condition._conditions)
    return is_a(condition, "HandoffTermination") and condition._target == target


def _members(team: Any) -> Iterator[Any]:
    """A team's members, and those of inner teams, whose messages end up in the outer team's result."""
    for member in getattr(team, "_participants", ()):
        yield member
        if is_a(member, "Team"):
            yield from _members(member)


def _hit_limit(team: Any, reason: str) -> bool:
    """Whether a limit stopped a team that also had another way to end."""
    condition = getattr(team, "_termination_condition", None)
    ends_by_itself = is_a(team, "GraphFlow") or is_a(team, "MagenticOneGroupChat")
    if _TURN_LIMIT.fullmatch(reason):
        return ends_by_itself or condition is not None
    if _MESSAGE_LIMIT.fullmatch(reason):
        return ends_by_itself or is_a(condition, "OrTerminationCondition")
    return reason == "Max rounds reached."
