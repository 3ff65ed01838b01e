"""The figures on which runs are compared."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

from samespan_analysis.base import formatting
from samespan_analysis.model.source import Sample

Unit = Literal["rate", "ms", "count", "usd", "score"]
"""A score whose values are all 0 or 1 is a `rate`."""

_SCORE_PREFIX = "score."
_UNDECIDED_STATUSES = ("paused", "denied")
_FORMATS: dict[Unit, Callable[[float | None], str]] = {
    "rate": formatting.percent,
    "ms": formatting.duration,
    "count": lambda value: f"{value:.2g}" if value and value < 1 else formatting.count(value),
    "usd": formatting.dollars,
    "score": lambda value: f"{value:.3g}" if value and abs(value) < 100 else formatting.count(value),
}


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    unit: Unit
    better: Literal["lower", "higher"] = "lower"
    floor: float = 0.0
    ceiling: float = math.inf
    step: float = 0.0
    """1 if its values are whole numbers."""

    @property
    def score(self) -> str | None:
        """The score's name, if it is one."""
        return self.key.removeprefix(_SCORE_PREFIX) if self.key.startswith(_SCORE_PREFIX) else None

    @property
    def is_amount(self) -> bool:
        """Whether it is something that a run uses up, such as time."""
        return self.better == "lower"

    def format(self, value: float | None, *, estimate: bool = False) -> str:
        return ("≈" if estimate and value is not None else "") + _FORMATS[self.unit](value)

    def read(self, runs: Sequence[Sample]) -> list[float | None]:
        """Each run's value, or `None` where it has none."""
        if (name := self.score) is not None:
            return [run.scores.get(name) for run in runs]
        if self == SUCCESS:
            return [None if run.status in _UNDECIDED_STATUSES else int(run.status == "ok") for run in runs]
        if self == TOKENS:
            parts = ((run.input_tokens, run.output_tokens) for run in runs)
            return [None if sent is None or got is None else sent + got for sent, got in parts]
        return list(map(attrgetter(self.key), runs))


SUCCESS = Metric("success_rate", "Success rate", "rate", "higher", ceiling=1, step=1)
TIME = Metric("duration_ms", "Time", "ms")
FIRST_TOKEN = Metric("first_token_ms", "First token", "ms")
FAILED_TOOL_CALLS = Metric("failed_tool_calls", "Failed tool calls", "count", step=1)
TOKENS = Metric("tokens", "Tokens", "count", step=1)
COST = Metric("cost", "Cost", "usd")

METRICS = (
    SUCCESS,
    TIME,
    Metric("model_ms", "Model time", "ms"),
    Metric("tool_ms", "Tool time", "ms"),
    Metric("own_ms", "Framework time", "ms"),
    FIRST_TOKEN,
    Metric("model_calls", "Model calls", "count", step=1),
    Metric("tool_calls", "Tool calls", "count", step=1),
    FAILED_TOOL_CALLS,
    Metric("input_tokens", "Input tokens", "count", step=1),
    Metric("output_tokens", "Output tokens", "count", step=1),
    COST,
)
"""Those of every comparison. Scores come before them."""


def score_metrics(runs: Iterable[Sample]) -> list[Metric]:
    """One for each score that these runs have: `correct` first, then those that most runs have."""
    values: dict[str, list[float]] = {}
    for run in runs:
        for name, value in run.scores.items():
            values.setdefault(name, []).append(value)
    names = sorted(values, key=lambda name: (name != "correct", -len(values[name]), name))
    return [_score_metric(name, set(values[name])) for name in names]


def _score_metric(name: str, values: set[float]) -> Metric:
    """A score's scale is taken to be 0 to 1, widened to hold every value."""
    key = _SCORE_PREFIX + name
    unit: Unit = "rate" if values <= {0, 1} else "score"
    step = 1 if all(value % 1 == 0 for value in values) else 0
    return Metric(key, key, unit, "higher", min(0, *values), max(1, *values), step)
