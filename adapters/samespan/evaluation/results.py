"""What an evaluation gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from samespan.evaluation.table import draw, printable
from samespan_core.context.counts import Usage

_UNKNOWN = "unknown"
_MOST_LABELS = 3
_MOST_MESSAGE_CHARACTERS = 120


@dataclass(frozen=True, kw_only=True)
class Try:
    """One candidate's go at one task."""

    candidate: str
    task: str
    """The task's id."""
    repeat: int
    """From 0."""
    output: Any
    error: BaseException | None
    """What the candidate raised, or a `TimeoutError`."""
    seconds: float
    model_calls: int
    tool_calls: int
    input_tokens: int | None
    """None if a model call reported no usage; likewise `output_tokens`."""
    output_tokens: int | None
    run_id: str | None
    """For `score(run=)` and `samespan show`. None if there is no tracer provider."""
    scores: dict[str, float | str] = field(default_factory=dict)
    scorer_errors: dict[str, BaseException] = field(default_factory=dict)


class Evaluation:
    """The result of `evaluate()`. It prints as a table."""

    def __init__(
        self, tries: list[Try], candidates: Sequence[str], scorers: Sequence[str], planned: int, used: Usage
    ) -> None:
        self.tries = tries
        """Those that finished, in the order in which they started."""
        self.interrupted = len(tries) < planned
        self.scorer_usage = used
        """The calls and tokens of the scorers, which are no candidate's."""
        self._scorers, self._planned = scorers, planned
        self._by_candidate: dict[str, list[Try]] = {name: [] for name in candidates}
        for one in tries:
            self._by_candidate[one.candidate].append(one)

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """By candidate and scorer, the mean. A scorer that gives labels has none."""
        return {
            candidate: {
                name: fmean(numbers)
                for name in self._scorers
                if (numbers := [value for value in _scores(tries, name) if not isinstance(value, str)])
                and not self._gives_labels(name)
            }
            for candidate, tries in self._by_candidate.items()
        }

    def __repr__(self) -> str:
        # A column of zeros would be wrong for calls that were made and not traced.
        saw_calls = any(one.model_calls or one.tool_calls or one.input_tokens for one in self.tries)
        figures = ["seconds", "model_calls", "tool_calls", "input_tokens", "output_tokens"]
        figures = figures if saw_calls else figures[:1]
        rows = [["candidate", "tries", "failed", *self._scorers, *(f.replace("_", " ") for f in figures)]]
        for (candidate, tries), means in zip(self._by_candidate.items(), self.scores.values(), strict=True):
            rows.append(
                [
                    candidate,
                    str(len(tries)),
                    str(sum(one.error is not None for one in tries)),
                    *(_number(means[n], 2) if n in means else _labels(tries, n) for n in self._scorers),
                    *(_mean_figure(tries, figure) for figure in figures),
                ]
            )
        return "\n".join([draw(rows), *map(printable, self._notes(saw_calls))])

    def _gives_labels(self, name: str) -> bool:
        return any(isinstance(value, str) for value in _scores(self.tries, name))

    def _notes(self, saw_calls: bool) -> Iterator[str]:
        yield "Figures are means for one try."
        if self.interrupted:
            yield f"Interrupted after {len(self.tries)} of {self._planned} tries."
        if self.tries and not saw_calls:
            yield "No model or tool call was seen. samespan.instrument() makes them count."
        if unknown := sum(one.input_tokens is None for one in self.tries):
            yield f"Tokens leave out {_tries(unknown)} in which a model call reported none."
        for candidate, tries in self._by_candidate.items():
            yield from _failures(f"{candidate} failed", ((one, one.error) for one in tries))
        for name in self._scorers:
            errors = ((one, one.scorer_errors.get(name)) for one in self.tries)
            yield from _failures(f"The scorer {name} gave no score", errors)
        if (used := self.scorer_usage).model_calls or used.input_tokens:
            yield (
                f"Not included: the scorers' own model calls ({used.model_calls:,}), "
                f"with {used.input_tokens:,} input and {used.output_tokens:,} output tokens."
            )


def _scores(tries: list[Try], name: str) -> Iterator[float | str]:
    return (one.scores[name] for one in tries if name in one.scores)


def _labels(tries: list[Try], name: str) -> str:
    counts = Counter(value if isinstance(value, str) else f"{value:g}" for value in _scores(tries, name))
    shown = [f"{label} ({count})" for label, count in counts.most_common(_MOST_LABELS)]
    return ", ".join(shown + ["..."] * (len(counts) > _MOST_LABELS)) or _UNKNOWN


def _mean_figure(tries: list[Try], figure: str) -> str:
    known = [value for one in tries if (value := getattr(one, figure)) is not None]
    return _number(fmean(known), 3 if figure == "seconds" else 1) if known else _UNKNOWN


def _number(value: float, decimals: int) -> str:
    return f"{value:.2g}" if 0 < abs(value) < 10**-decimals else f"{value:,.{decimals}f}"


def _tries(count: int) -> str:
    return "1 try" if count == 1 else f"{count:,} tries"


def _failures(what: str, errors: Iterable[tuple[Try, BaseException | None]]) -> Iterator[str]:
    """A line for each class of error, with its first case."""
    by_class: dict[str, list[tuple[Try, BaseException]]] = {}
    for one, error in errors:
        if error is not None:
            by_class.setdefault(type(error).__name__, []).append((one, error))
    for kind, cases in by_class.items():
        first, error = cases[0]
        try:
            message = str(error)[:_MOST_MESSAGE_CHARACTERS]
        except Exception:
            message = ""
        yield f"{what} in {_tries(len(cases))}, first on {first.task}: {kind}{message and ': '}{message}"
