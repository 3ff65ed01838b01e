"""One subject in one process. For each line of input, it measures a batch of runs and prints the result."""

import asyncio
import json
import sys

from benchmarks.overhead import measuring, subjects, workload

RUNS_IN_A_BATCH = 4


async def serve(framework, subject, content, with_metrics, loads, url):
    # Given a global provider, AutoGen would make spans of its own in a run that is meant to be untraced.
    counter = measuring.set_providers(with_metrics, is_global=subject not in ("floor", "bare"))
    agents = measuring.agents_of(framework)
    histories = {name: workload.history(workload.LOADS[name].messages) for name in loads}

    def prepare(name):
        load = workload.LOADS[name]
        history = workload.history(load.messages) if load.unseen else histories[name]
        options = {"streamed": True} if load.streamed else {}
        return agents.prepare(history, url if load.served else None, **options)

    after_run = dict.fromkeys(loads, lambda: None)
    if subject == "floor":
        from benchmarks.overhead import floor

        after_run = {name: await floor.replayer(prepare(name), counter, content) for name in loads}
    elif subject != "bare":
        subjects.switch_on(subject, agents, content)

    async def measure(name):
        start = prepare(name)

        async def run():
            await start()
            after_run[name]()

        return await measuring.cpu_seconds(run)

    measuring.stay_on_one_core()
    for name in map(json.loads, sys.stdin):
        await measure(name)
        before = counter.ended
        seconds = [await measure(name) for _ in range(RUNS_IN_A_BATCH)]
        print(json.dumps([min(seconds), (counter.ended - before) / RUNS_IN_A_BATCH]), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(*json.loads(sys.argv[1])))
