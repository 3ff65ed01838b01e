"""What `evaluate()` adds to a try: `python -m benchmarks.overhead.evaluation`.

The candidate and the scorer do nothing, so all the time is samespan's. It is the process's CPU time, on all
threads, and the median of several rounds. The recorded case includes writing each span and score.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time

import samespan

MOST_MILLISECONDS = 1.0
SCORERS = {"correct": lambda task, output: True}


async def answer_async(question):
    return question


def on_the_callers_loop(*arguments):
    return asyncio.run(samespan.aevaluate(*arguments))


WAYS = {
    "sync": lambda tasks: samespan.evaluate(tasks, {"c": str}, SCORERS),
    "async": lambda tasks: samespan.evaluate(tasks, {"c": answer_async}, SCORERS),
    "sync, 4 at once, with a timeout": lambda tasks: samespan.evaluate(
        tasks, {"c": str}, SCORERS, concurrency=4, timeout=60
    ),
    "`aevaluate`": lambda tasks: on_the_callers_loop(tasks, {"c": answer_async}, SCORERS),
}


def milliseconds_a_try(way, tries, rounds, flush):
    tasks, costs = [{"id": number, "input": "question"} for number in range(tries)], []
    for _ in range(rounds):
        started = time.process_time()
        result = way(tasks)
        flush()
        costs.append((time.process_time() - started) / tries * 1000)
        if result.scores != {"c": {"correct": 1}} or len(result.tries) != tries:
            sys.exit(f"The evaluation went wrong:\n{result}")
    return statistics.median(costs)


def main(tries, rounds):
    bare = [milliseconds_a_try(way, tries, rounds, lambda: None) for way in WAYS.values()]
    with tempfile.TemporaryDirectory() as folder, samespan.record(folder) as recording:
        recorded = [milliseconds_a_try(way, tries, rounds, recording.flush) for way in WAYS.values()]
    print("| Candidate | ms a try, no provider | With `record()` |\n|---|---|---|")
    for name, *costs in zip(WAYS, bare, recorded, strict=True):
        print(f"| {name} | {costs[0]:.2f} | {costs[1]:.2f} |")
    return 0 if max(bare + recorded) < MOST_MILLISECONDS else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tries", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sys.exit(main(options.tries, options.rounds))
