"""How often intervals miss, verdicts are wrong and the gate errs, on simulated runs. Prints Markdown tables.

python -m benchmarks.verdict_quality [ROUNDS]
"""

import sys

from tests.analysis.simulation import (
    EXPONENTIAL,
    STEADY,
    coverage,
    gamma,
    log_normal,
    mostly_zeros,
    pareto,
    rate,
    slow_mode,
    stops,
    winners,
)

SHAPES = {
    "Log-normal, sigma 0.5": log_normal(0.5),
    "Log-normal, sigma 1": log_normal(1),
    "Log-normal, sigma 1.5": log_normal(1.5),
    "Exponential": EXPONENTIAL,
    "Gamma, shape 0.3": gamma(0.3),
    "Pareto, alpha 2.5": pareto(2.5),
    "10% of runs 5 times slower": slow_mode(0.1, 5),
    "5% of runs 10 times slower": slow_mode(0.05, 10),
    "Counts, 80% zeros": mostly_zeros(0.2),
    "A rate of 50%": rate(0.5),
    "A rate of 90%": rate(0.9),
}
HIDDEN_MODES = {
    "8% of runs 6 times slower, the rest at sigma 0.1": slow_mode(0.08, 6, sigma=0.1),
    "3% of runs 20 times slower": slow_mode(0.03, 20),
}
"""Those for which the intervals are known to fall short."""


def table(title, headings, rows):
    print(f"\n| {title} | {' | '.join(headings)} |\n|---|{'---:|' * len(headings)}")
    for name, shares in rows:
        print(f"| {name} | {' | '.join(f'{one:.1%}' for one in shares)} |", flush=True)


def intervals(rounds):
    designs = {
        "20 runs": (20, 0),
        "40": (40, 0),
        "100": (100, 0),
        "400": (400, 0),
        "20 tasks": (20, 20),
        "5 tasks, 4 times": (20, 5),
    }
    rows = (
        (name, [coverage(shape, runs, tasks=tasks, rounds=rounds) for runs, tasks in designs.values()])
        for name, shape in (SHAPES | HIDDEN_MODES).items()
    )
    table("The interval holds the mean", designs, rows)


def wrong_winners(rounds):
    def row(shape):
        return [
            winners([(shape, 5)] * 2, rounds=rounds),
            winners([(shape, 20)] * 2, rounds=rounds),
            max(winners([(shape, runs), (shape, 100)], rounds=rounds) for runs in (6, 20)),
            max(winners([(shape, 20)] * groups, rounds=rounds // 2) for groups in (3, 7)),
            max(winners([(shape, 20)] * 2, tasks=tasks, rounds=rounds) for tasks in (5, 10, 20)),
        ]

    def unlike(shape):
        return [
            winners([(shape, runs), (log_normal(sigma), runs)], tasks=tasks, rounds=rounds)
            for sigma, runs, tasks in ((0.1, 20, 0), (0.3, 20, 0), (0.1, 20, 20), (0.3, 100, 0))
        ]

    headings = ["5 runs each", "20 each", "6 or 20, and 100", "3 or 7 groups", "Paired"]
    table("A winner among like groups", headings, ((name, row(shape)) for name, shape in SHAPES.items()))
    headings = ["Sigma 0.1, 20 runs", "Sigma 0.3, 20 runs", "Sigma 0.1, 20 tasks", "Sigma 0.3, 100 runs"]
    rows = ((name, unlike(shape)) for name, shape in SHAPES.items() if shape.metric == STEADY.metric)
    table("A winner against a steadier rival of equal mean", headings, rows)


def real_winners(rounds):
    designs = {"5 runs each": (5, 0)} | {str(runs): (runs, 0) for runs in (10, 20, 40, 100)}
    designs |= {"5 tasks, twice": (10, 5), "20 tasks": (20, 20)}
    rows = (
        (
            f"{factor} times, sigma {sigma}",
            [
                winners([(log_normal(sigma), runs)] * 2, tasks=tasks, factor=factor, rounds=rounds // 2)
                for runs, tasks in designs.values()
            ],
        )
        for factor, sigma in ((1.2, 0.1), (1.5, 0.3), (2, 0.5), (2, 1), (3, 0.3), (10, 0.5))
    )
    table("A real difference is found", designs, rows)


def gate(rounds):
    columns = {
        "Unchanged": {},
        "Unchanged, 10 tasks": {"tasks": 10},
        "Unchanged, 40 tasks": {"tasks": 40},
        "Unchanged, 120 against 15": {"runs": 120, "baseline_runs": 15},
        "Tokens doubled": {"tokens": 2},
        "Doubled, 10 tasks": {"tokens": 2, "tasks": 10},
        "Doubled, 40 tasks": {"tokens": 2, "tasks": 40},
    }
    shapes = {f"Log-normal, sigma {sigma}": log_normal(sigma) for sigma in (0.3, 0.5, 0.7, 1)}
    shapes |= {name: SHAPES[name] for name in ("Pareto, alpha 2.5", "5% of runs 10 times slower")}
    rows = (
        (name, [stops(shape, rounds=rounds // 2, **options) for options in columns.values()])
        for name, shape in shapes.items()
    )
    table("The gate stops, with 40 runs a side", columns, rows)


if __name__ == "__main__":
    for part in (intervals, wrong_winners, real_winners, gate):
        part(int(sys.argv[1]) if sys.argv[1:] else 1000)
