"""Costs too small to compare between processes: `python -m benchmarks.overhead.small_costs`.

samespan is switched on and off in one process, and each figure is the median of paired differences.
"""

import argparse
import asyncio
import statistics
import sys

import samespan
from benchmarks.overhead import measuring, workload
from benchmarks.overhead.subjects import FRAMEWORKS

FEW_CHUNKS, MANY_CHUNKS = 100, 1100
MOST_IDLE_SHARE, MOST_MICROSECONDS_A_CHUNK = 0.02, 5


async def paired(measure, rounds, **settings):
    """The medians of the untraced cost and of what samespan adds to it."""
    pairs = []
    for round_number in range(rounds):
        costs = {}
        for traced in (True, False) if round_number % 2 else (False, True):
            samespan.instrument(**settings) if traced else samespan.uninstrument()
            costs[traced] = await measure()
        pairs.append((costs[False], costs[True] - costs[False]))
    samespan.uninstrument()
    return [statistics.median(column) for column in zip(*pairs, strict=True)]


async def idle_share(agents, rounds):
    async def measure():
        return min([await measuring.cpu_seconds(agents.prepare([])) for _ in range(10)])

    bare, added = await paired(measure, 2 * rounds)
    return added / bare


async def microseconds_a_chunk(agents, content, rounds):
    async def stream_cost(chunks):
        workload.stream.chunks = chunks
        starts = [agents.prepare_stream() for _ in range(3)]
        return min([await measuring.cpu_seconds(lambda s=start: measuring.drain(s())) for start in starts])

    async def measure():
        return await stream_cost(MANY_CHUNKS) - await stream_cost(FEW_CHUNKS)

    _, added = await paired(measure, rounds, capture_content=content)
    return added / (MANY_CHUNKS - FEW_CHUNKS) * 1e6


async def main(frameworks, rounds):
    measuring.stay_on_one_core()
    agents = {framework: measuring.agents_of(framework) for framework in frameworks}
    idle = {framework: await idle_share(agents[framework], rounds) for framework in frameworks}
    counter = measuring.set_providers(with_metrics=True)
    workload.stream.pass_through_openai_sdk()
    print("| | Added with no provider | µs a chunk, content off / on |\n|---|---|---|")
    met = max(idle.values()) <= MOST_IDLE_SHARE
    for framework in frameworks:
        chunk = [await microseconds_a_chunk(agents[framework], on, rounds) for on in (False, True)]
        print(f"| {framework} | {idle[framework]:.1%} | {chunk[0]:.1f} / {chunk[1]:.1f} |", flush=True)
        met &= max(chunk) <= MOST_MICROSECONDS_A_CHUNK
    return 0 if met and counter.ended else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--framework", action="append", choices=FRAMEWORKS)
    parser.add_argument("--rounds", type=int, default=30, help="pairs of measurements for each figure")
    options = parser.parse_args()
    sys.exit(asyncio.run(main(options.framework or list(FRAMEWORKS), options.rounds)))
