"""How a group's runs are spread over tasks and sessions, and what each weighs. All metrics share it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

from samespan_analysis.model.source import Sample

Task = str | None

_MIN_SESSIONS = 8
"""With fewer, how much sessions differ cannot be told."""


@dataclass(frozen=True)
class Layout:
    """Lists with an entry for each run. Without pairing, all are of the one task `None`."""

    weights: list[float]
    tasks: list[Task]
    sessions: list[str | None]

    @classmethod
    def of(cls, runs: Sequence[Sample]) -> "Layout":
        return cls([run.weight for run in runs], [run.pair for run in runs], [run.session for run in runs])

    def keeping(self, kept: Sequence[bool]) -> "Layout":
        return Layout(
            list(compress(self.weights, kept)),
            list(compress(self.tasks, kept)),
            list(compress(self.sessions, kept)),
        )

    @cached_property
    def counts(self) -> Counter[Task]:
        return Counter(self.tasks)

    @cached_property
    def is_estimate(self) -> bool:
        """Whether some runs were sampled."""
        return max(self.weights, default=1) > 1

    @cached_property
    def is_weighted(self) -> bool:
        """Whether some were more likely to be sampled than others."""
        return len(set(self.weights)) > 1

    @cached_property
    def is_even(self) -> bool:
        """Whether every run counts the same in a mean in which every task does."""
        return not self.is_weighted and len(set(self.counts.values())) == 1

    @cached_property
    def is_repeated(self) -> bool:
        """Whether chance shows between the runs of each task. If not, it can only show between tasks."""
        return min(self.counts.values(), default=2) > 1

    @cached_property
    def shares(self) -> list[float]:
        """Each run's share of its task's weight."""
        totals = self.each_run(self.sums(self.weights))
        return [weight / total for weight, total in zip(self.weights, totals, strict=True)]

    @cached_property
    def session_shares(self) -> list[float]:
        """Each session's share of the weight. Empty unless runs are unpaired, and some share a session."""
        named = len(self.sessions) - self.sessions.count(None)
        if None not in self.counts or len(set(self.sessions) - {None}) == named:
            return []
        shares = self.session_sums(self.shares)
        return shares if len(shares) >= _MIN_SESSIONS else []

    def sums(self, terms: Iterable[float]) -> list[float]:
        """From a term for each run, a sum for each task, in the order of `counts`."""
        return _sums(terms, self._task_indexes)

    def session_sums(self, terms: Iterable[float]) -> list[float]:
        """The same for each session. A run with none is a session by itself."""
        return _sums(terms, self._session_indexes)

    def each_run(self, by_task: Sequence[float]) -> list[float]:
        """From a value for each task, that of each run's task."""
        return list(map(by_task.__getitem__, self._task_indexes))

    @cached_property
    def _task_indexes(self) -> list[int]:
        return _indexes(self.tasks)

    @cached_property
    def _session_indexes(self) -> list[int]:
        return _indexes(
            [place if session is None else session for place, session in enumerate(self.sessions)]
        )


def _indexes(keys: Sequence[Hashable]) -> list[int]:
    """Each key's number, in the order of first appearance."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return list(map(numbers.__getitem__, keys))


def _sums(terms: Iterable[float], indexes: list[int]) -> list[float]:
    sums = [0.0] * (max(indexes, default=-1) + 1)
    for index, term in zip(indexes, terms, strict=True):
        sums[index] += term
    return sums
