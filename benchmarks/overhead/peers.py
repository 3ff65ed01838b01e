"""Added CPU for one agent run, side by side with each peer: `python -m benchmarks.overhead.peers`."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from benchmarks.overhead import workload
from benchmarks.overhead.subjects import BUILT_IN, COMPANIONS, FRAMEWORKS, OPENAI_MODELS, PEERS, PLAIN
from examples import scripted_model

ROOT = Path(__file__).parents[2]
# The most that samespan may add, over the cheapest peer, with content off and on.
TARGETS = {"agentscope": (0.6, 0.9), "langchain": (0.25, 0.35), "autogen": (0.25, 0.35), PLAIN: (0.6, 0.6)}
TARGETS_UNSEEN_OR_SERVED = (1, 1)
# These are measured with their real clients only.
SERVED_TARGETS = {
    "llama_index": (0.8, 0.8),
    "agent_framework": (1.5, 1.5),
    "openai_agents": (0.8, 0.8),
    "pydantic_ai": (0.8, 0.8),
}


def environment(framework, subject):
    """The Python of a virtual environment with only this framework and this subject."""
    own = "samespan" if subject == "floor" else subject
    folder = ROOT / ".tox" / "peers" / f"{framework}-{own}"
    pinned = {
        FRAMEWORKS.get(framework, PLAIN),
        OPENAI_MODELS.get(framework, PLAIN),
        PLAIN,
        "opentelemetry-sdk",
    }
    wanted = [f"{name}=={version(name.partition('[')[0])}" for name in pinned]
    wanted += {"samespan": ["--editable", str(ROOT)], BUILT_IN: []}.get(own, [own])
    wanted += COMPANIONS.get(own, ())
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, *wanted], check=True)
    return folder / "bin" / "python"


class Worker:
    """Compared workers share a hash seed, which decides how often AutoGen builds a tool's schema."""

    def __init__(self, python, seed, *arguments):
        command = [python, "-m", "benchmarks.overhead.worker", json.dumps(arguments)]
        variables = os.environ | {"PYTHONHASHSEED": str(seed)}
        self._process = subprocess.Popen(command, cwd=ROOT, env=variables, stdin=-1, stdout=-1, text=True)

    def measure(self, load):
        print(json.dumps(load), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def stop(self):
        self._process.communicate()


def measure(framework, loads, url, with_metrics, restarts, rounds):
    """Added milliseconds by subject, content and load, each over a bare run in the same environment."""
    pythons = {name: environment(framework, name) for name in ("floor", "samespan", *PEERS[framework])}
    added, bare_runs, order = defaultdict(list), defaultdict(list), random.Random(0)
    for seed in range(1, restarts + 1):
        bare = {
            python: Worker(python, seed, framework, "bare", False, with_metrics, loads, url)
            for python in set(pythons.values())
        }
        traced = {
            (subject, content): Worker(python, seed, framework, subject, content, with_metrics, loads, url)
            for subject, python in pythons.items()
            for content in (False, True)
        }
        workers = [*bare.values(), *traced.values()]
        for load in loads * 4:
            for worker in workers:
                worker.measure(load)
        for name in loads * rounds:
            results = {worker: worker.measure(name) for worker in order.sample(workers, len(workers))}
            for (subject, content), worker in traced.items():
                (seconds, spans), (bare_seconds, _) = results[worker], results[bare[pythons[subject]]]
                if spans < (2 if framework == PLAIN else 4):
                    sys.exit(f"{subject} made only {spans} spans in a run, so it is not on")
                added[subject, content, name].append((seconds - bare_seconds) * 1000)
                bare_runs[name].append(bare_seconds * 1000)
        for worker in workers:
            worker.stop()
    return [{key: statistics.median(values) for key, values in found.items()} for found in (added, bare_runs)]


def show(framework, loads, added, bare_runs):
    """Prints a table, and returns whether the targets hold."""
    print(f"\n| {framework}: added ms, content off / on | {' | '.join(loads)} |\n|---|{'---|' * len(loads)}")
    print(f"| the untraced run | {' | '.join(f'{bare_runs[name]:.2f}' for name in loads)} |")
    for subject in ("floor", "samespan", *PEERS[framework]):
        cells = (" / ".join(f"{added[subject, on, name]:.2f}" for on in (False, True)) for name in loads)
        print(f"| {subject} | {' | '.join(cells)} |")
    cells, met = [], True
    for name in loads:
        ratios = [
            added["samespan", on, name] / min(added[peer, on, name] for peer in PEERS[framework])
            for on in (False, True)
        ]
        load = workload.LOADS[name]
        targets = SERVED_TARGETS.get(framework) or (
            TARGETS_UNSEEN_OR_SERVED if load.unseen or load.served else TARGETS[framework]
        )
        missed = any(ratio > target for ratio, target in zip(ratios, targets, strict=True))
        cells.append(
            " / ".join(f"{ratio:.2f}" for ratio in ratios) + (f" MISSES {targets}" if missed else "")
        )
        met &= not missed
    print(f"| samespan over the cheapest peer | {' | '.join(cells)} |", flush=True)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--framework", action="append", choices=PEERS)
    parser.add_argument("--load", action="append", choices=workload.LOADS)
    parser.add_argument("--metrics", action="store_true", help="give every subject a meter provider too")
    parser.add_argument("--restarts", type=int, default=4, help="sets of fresh processes")
    parser.add_argument("--rounds", type=int, default=15, help="batches in each process")
    options = parser.parse_args()
    met = []
    # The server runs in this process, so its time is in no worker's figure.
    with scripted_model.serve(workload.reply_to_request) as url:
        for framework in options.framework or PEERS:
            loads = options.load or workload.LOADS
            loads = [name for name in loads if framework == PLAIN or not workload.LOADS[name].streamed]
            loads = [name for name in loads if framework in TARGETS or workload.LOADS[name].served]
            figures = measure(framework, loads, url, options.metrics, options.restarts, options.rounds)
            met.append(show(framework, loads, *figures))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
