"""Seeded simulations of intervals, verdicts and the gate, which `benchmarks/verdict_quality.py` shares."""

import math
import random
from dataclasses import dataclass

from samespan_analysis.analyses.comparing.layout import Layout
from samespan_analysis.analyses.comparing.metrics import FAILED_TOOL_CALLS, SUCCESS, TIME
from samespan_analysis.analyses.comparing.observations import Observations, is_better
from samespan_analysis.analyses.regressions import find_regressions
from tests.analysis.samples import sample


@dataclass(frozen=True)
class Shape:
    draw: object
    mean: float = 1.0
    metric: object = TIME


def log_normal(sigma):
    return Shape(lambda chance: chance.lognormvariate(-(sigma**2) / 2, sigma))


def pareto(alpha):
    return Shape(lambda chance: chance.paretovariate(alpha) * (alpha - 1) / alpha)


def gamma(shape):
    return Shape(lambda chance: chance.gammavariate(shape, 1 / shape))


def slow_mode(share, times, sigma=0.3):
    usual, mean = log_normal(sigma).draw, 1 + share * (times - 1)
    return Shape(lambda chance: usual(chance) * (times if chance.random() < share else 1) / mean)


def mostly_zeros(share):
    """Of the runs, `share` have a count, which is geometric with a mean of 2."""

    def draw(chance):
        return 1 + int(-math.log2(1 - chance.random())) if chance.random() < share else 0

    return Shape(draw, 2 * share, FAILED_TOOL_CALLS)


def rate(share):
    return Shape(lambda chance: int(chance.random() < share), share, SUCCESS)


STEADY = log_normal(0.1)
EXPONENTIAL = Shape(lambda chance: chance.expovariate(1))


def _draw(chance, shape, runs, sizes, factor=1):
    """With `sizes`, the runs go round that many tasks, each of which multiplies the values by its size."""
    tasks = [str(n % len(sizes)) if sizes else None for n in range(runs)]
    values = [shape.draw(chance) * factor * (sizes[int(task)] if sizes else 1) for task in tasks]
    return Observations(values, Layout([1.0] * runs, tasks, [None] * runs))


def _task_sizes(chance, shape, tasks):
    return [log_normal(0.7).draw(chance) if shape.metric == TIME else 1 for _ in range(tasks)]


def coverage(shape, runs, *, tasks=0, rounds):
    """How often the interval holds the true mean, which is that of the tasks that were run."""
    chance, hits = random.Random(1), 0
    for _ in range(rounds):
        sizes = _task_sizes(chance, shape, tasks)
        low, high = _draw(chance, shape, runs, sizes).interval(shape.metric)
        hits += low <= shape.mean * (sum(sizes) / tasks if tasks else 1) <= high
    return hits / rounds


def winners(groups, *, tasks=0, factor=1, rounds):
    """How often a group beats all others. `groups` has shapes and sizes; `factor` multiplies the last."""
    chance, found, first = random.Random(2), 0, groups[0][0]
    for _ in range(rounds):
        sizes = _task_sizes(chance, first, tasks)
        drawn = [_draw(chance, shape, runs, sizes) for shape, runs in groups[:-1]]
        drawn.append(_draw(chance, *groups[-1], sizes, factor))
        best, *others = sorted(drawn, key=lambda one: one.mean.value, reverse=not first.metric.is_amount)
        found += all(is_better(best, other, first.metric) for other in others)
    return found / rounds


def _version(chance, shape, runs, sizes, *, tokens=1, time=1, right=0.8):
    """Runs in which every gated figure varies on its own, which is the hardest case for false alarms."""
    made = []
    for n in range(runs):
        size = sizes[n % len(sizes)] if sizes else 1
        made.append(
            sample(
                None,
                100 * time * size * shape.draw(chance),
                task=str(n % len(sizes)) if sizes else None,
                status="ok" if chance.random() < 0.9 else "error",
                input_tokens=round(1000 * tokens * size * shape.draw(chance)),
                cost=0.01 * size * shape.draw(chance),
                first_token_ms=50 * shape.draw(chance),
                failed_tool_calls=mostly_zeros(0.2).draw(chance),
                scores={"correct": int(chance.random() < right), "style": chance.betavariate(5, 1)},
            )
        )
    return made


def stops(shape, runs=40, *, baseline_runs=None, tasks=0, rounds, **change):
    """How often the gate stops a version. `change` takes factors for tokens and time, and the share right."""
    chance, stopped = random.Random(3), 0
    for _ in range(rounds):
        sizes = _task_sizes(chance, shape, tasks)
        old, new = (
            _version(chance, shape, baseline_runs or runs, sizes),
            _version(chance, shape, runs, sizes, **change),
        )
        stopped += not find_regressions(old, new).passed
    return stopped / rounds


def chats(chance, group, sessions, turns, factor=1):
    """Runs whose time and tokens depend more on their session than on chance."""
    made = []
    for session in range(sessions):
        size = log_normal(0.7).draw(chance)
        for _ in range(turns):
            ms = 100 * size * log_normal(0.3).draw(chance)
            made.append(sample(group, ms, session=str(session), input_tokens=round(10 * ms * factor)))
    return made
