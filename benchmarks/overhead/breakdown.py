"""Where the added time goes: `python -m benchmarks.overhead.breakdown FRAMEWORK`.

The stack is sampled during whole runs. cProfile would inflate the many small calls that are of interest.
"""

import argparse
import asyncio
import signal
import sys
from collections import Counter

import samespan
from benchmarks.overhead import measuring, workload
from benchmarks.overhead.subjects import FRAMEWORKS

SECONDS_BETWEEN = 0.0007
PARTS = {
    "opentelemetry.": "OpenTelemetry SDK",
    "samespan_core.content.redaction": "Redaction",
    "samespan_core.content": "Encoding and its cache",
    "samespan_core.hooks": "Hooks",
    "samespan_core.": "Operations",
    "samespan.": "Reading the framework's objects",
}


def place_of(frame):
    """The part and the function that a sample counts for, or None in the framework or the workload.

    The standard library's time counts for its caller.
    """
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.partition(".")[0] not in sys.stdlib_module_names and not module.startswith("namedtuple"):
            part = next((part for prefix, part in PARTS.items() if module.startswith(prefix)), None)
            return part and (part, f"{module}.{frame.f_code.co_qualname}")
        frame = frame.f_back
    return None


async def sample(agents, messages, content, samples):
    samespan.instrument(capture_content=content)
    history, seen = workload.history(messages), Counter()
    await agents.prepare(history)()

    def note(_, frame):
        if place := place_of(frame):
            seen[place] += 1

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, SECONDS_BETWEEN, SECONDS_BETWEEN)
    while seen.total() < samples:
        await agents.prepare(history)()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return seen


def share(seen, part):
    return sum(count for (counted, _), count in seen.items() if counted == part) / seen.total()


async def main(framework, samples, functions):
    measuring.set_providers(with_metrics=False)
    agents = measuring.agents_of(framework)
    cells = {(size, on): await sample(agents, size, on, samples) for size in (2, 100) for on in (False, True)}
    print(f"| {framework}: share, content off / on | 2 messages | 100 messages |\n|---|---|---|")
    for part in PARTS.values():
        shares = (
            " / ".join(f"{share(cells[size, on], part):.0%}" for on in (False, True)) for size in (2, 100)
        )
        print(f"| {part} | {' | '.join(shares)} |")
    for (size, on), seen in cells.items() if functions else ():
        print(f"\n{size} messages, content {'on' if on else 'off'}")
        for (_, function), count in seen.most_common(functions):
            print(f"{count / seen.total():6.1%} {function}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=FRAMEWORKS)
    parser.add_argument("--samples", type=int, default=3000, help="for each figure")
    parser.add_argument("--functions", type=int, default=0, help="also list so many of the costliest")
    asyncio.run(main(**vars(parser.parse_args())))
