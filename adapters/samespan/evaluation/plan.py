"""What an evaluation is to run, checked before anything does."""

import inspect
import math
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from samespan.evaluation.calls import Function
from samespan_core.base.labels import label
from samespan_core.operations.base import MAX_NAME_BYTES

Task = Mapping[str, Any]
Candidate = Callable[[Any], Any]
Scorer = Callable[[Task, Any], Any]


class Turn(NamedTuple):
    """A try that is yet to run."""

    number: int
    candidate: str
    task_id: str
    repeat: int


@dataclass(frozen=True)
class Plan:
    tasks: dict[str, Task]
    candidates: dict[str, Function]
    scorers: dict[str, Function]
    repeats: int
    concurrency: int
    timeout: float | None

    @property
    def size(self) -> int:
        return len(self.tasks) * len(self.candidates) * self.repeats

    def turns(self) -> Iterator[Turn]:
        """All candidates do a task before the next one starts, and who goes first rotates."""
        names, number = list(self.candidates), 0
        for repeat in range(self.repeats):
            for place, task_id in enumerate(self.tasks):
                first = (place + repeat) % len(names)
                for name in names[first:] + names[:first]:
                    yield Turn(number, name, task_id, repeat)
                    number += 1


def make_plan(
    tasks: object, candidates: object, scorers: object, repeats: int, concurrency: int, timeout: float | None
) -> Plan:
    for name, count in (("repeats", repeats), ("concurrency", concurrency)):
        if type(count) is not int or count < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r:.80}")
    if timeout is not None and (
        isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf
    ):
        raise ValueError(f"timeout must be a number of seconds above 0, or None, not {timeout!r:.80}")
    if not (checked_candidates := _functions("candidate", candidates, ("input",))):
        raise ValueError("there are no candidates")
    checked_scorers = _functions("scorer", {} if scorers is None else scorers, ("task", "output"))
    return Plan(_tasks(tasks), checked_candidates, checked_scorers, repeats, concurrency, timeout)


def _tasks(tasks: object) -> dict[str, Task]:
    if isinstance(tasks, str | bytes | Mapping) or not isinstance(tasks, Iterable):
        raise ValueError(
            f'tasks must be a list such as [{{"id": "a", "input": "..."}}], not a {type(tasks).__name__}'
        )
    by_id: dict[str, Task] = {}
    for place, task in enumerate(tasks):
        if not isinstance(task, Mapping):
            raise ValueError(f"tasks[{place}] must be a mapping with id and input, not {type(task).__name__}")
        if missing := [key for key in ("id", "input") if key not in task]:
            raise ValueError(f"tasks[{place}] has no {missing[0]!r}")
        given = task["id"]
        is_number = hasattr(given, "__index__") and not isinstance(given, bool)
        if not (is_number or isinstance(given, str | uuid.UUID)) or not (task_id := label(given)).strip():
            raise ValueError(f"the id of tasks[{place}] must be text or a whole number, not {given!r:.80}")
        if task_id in by_id:
            raise ValueError(f"two tasks have the id {task_id!r:.80}")
        # A generator may give the same mapping again, changed.
        by_id[task_id] = dict(task) if type(task) is dict else task
    if not by_id:
        raise ValueError("there are no tasks")
    return by_id


def _functions(kind: str, given: object, parameters: tuple[str, ...]) -> dict[str, Function]:
    if not isinstance(given, Mapping):
        raise ValueError(f"{kind}s must map names to functions, not be a {type(given).__name__}")
    for name, function in given.items():
        if not isinstance(name, str) or not name.strip() or label(name, MAX_NAME_BYTES) != name:
            raise ValueError(f"a {kind}'s name must be text of 1 to {MAX_NAME_BYTES} bytes, not {name!r:.80}")
        if not _takes(function, parameters):
            raise ValueError(f"the {kind} {name!r} must be a function that takes ({', '.join(parameters)})")
    return {name: Function(function) for name, function in given.items()}


def _takes(function: Any, arguments: tuple[str, ...]) -> bool:
    try:
        # A decorator may supply some arguments of the function that it wraps.
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # A built-in that has no signature.
        pass
    return True
