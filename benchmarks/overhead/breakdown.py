"""Where the added time goes: `python -m benchmarks.overhead.breakdown FRAMEWORK`.

The stack is sampled during whole runs. cProfile would inflate the many small calls that are of interest.
"""

import asyncio
import signal
import sys
from collections import Counter

import samespan
from benchmarks.overhead import measuring, workload

SAMPLES, SECONDS_BETWEEN = 3000, 0.0007
PARTS = {
    "opentelemetry.": "OpenTelemetry SDK",
    "samespan_core.content.redaction": "Redaction",
    "samespan_core.content": "Encoding and its cache",
    "samespan_core.hooks": "Hooks",
    "samespan_core.": "Operations",
    "samespan.": "Reading the framework's objects",
}


def part_of(frame):
    """The standard library's time counts for its caller. None is the framework, or the workload."""
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in sys.stdlib_module_names and not module.startswith("namedtuple"):
            return next((part for prefix, part in PARTS.items() if module.startswith(prefix)), None)
        frame = frame.f_back
    return None


async def sample(agents, messages, content):
    samespan.instrument(capture_content=content)
    history, seen = workload.history(messages), Counter()
    await agents.prepare(history)()

    def note(_, frame):
        if part := part_of(frame):
            seen[part] += 1

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, SECONDS_BETWEEN, SECONDS_BETWEEN)
    while seen.total() < SAMPLES:
        await agents.prepare(history)()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return seen


async def main(framework):
    measuring.set_providers(with_metrics=False)
    agents = measuring.agents_of(framework)
    cells = [[await sample(agents, size, content) for content in (False, True)] for size in (2, 100)]
    print(f"| {framework}: share, content off / on | 2 messages | 100 messages |\n|---|---|---|")
    for part in PARTS.values():
        shares = (" / ".join(f"{seen[part] / seen.total():.0%}" for seen in cell) for cell in cells)
        print(f"| {part} | {' | '.join(shares)} |")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
