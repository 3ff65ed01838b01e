"""Memory and open spans over many runs: `python -m benchmarks.overhead.soak FRAMEWORK [RUNS]`.

Content and metrics are on, each run has its own session, and a tenth of the runs are cancelled or dropped.
"""

import asyncio
import gc
import resource
import sys

import samespan
from benchmarks.overhead import measuring, workload

CHECKPOINTS = 5
MOST_GROWTH = 0.02


async def interrupted_run(agents, by_cancelling):
    stream = agents.prepare_stream()()
    if by_cancelling:
        task = asyncio.create_task(measuring.drain(stream))
        workload.stream.on_chunk = task.cancel
        await asyncio.wait([task])
        workload.stream.on_chunk = lambda: None
    else:
        for _ in range(4):
            await anext(stream)


async def main(framework, runs="100000"):
    counter, agents = measuring.set_providers(with_metrics=True), measuring.agents_of(framework)
    samespan.instrument(capture_content=True)
    workload.stream.chunks, history, blocks = 20, workload.history(6), []
    print("| Runs | Spans | Still open | Python's live blocks | Peak memory, MB |\n|---|---|---|---|---|")
    for number in range(1, int(runs) + 1):
        with samespan.session(), samespan.usage():
            await (interrupted_run(agents, number % 20) if number % 10 == 0 else agents.prepare(history)())
        await asyncio.sleep(0)
        if number % (int(runs) // CHECKPOINTS) == 0:
            for _ in range(5):
                gc.collect()
                await asyncio.sleep(0.05)
            blocks.append(sys.getallocatedblocks())
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            still_open = counter.started - counter.ended
            print(f"| {number} | {counter.ended} | {still_open} | {blocks[-1]} | {peak:.0f} |", flush=True)
    return 0 if counter.started == counter.ended and blocks[-1] <= blocks[0] * (1 + MOST_GROWTH) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
