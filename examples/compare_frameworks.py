"""Evaluate one support agent, with two prompts, in every installed framework. Compare spans, scores and cost.

With no arguments, a scripted local server plays the model. For a real one, give --base-url and --model,
and put its key into OPENAI_API_KEY. The exit status is 1 if the model cannot be reached, or if the scripted
runs fail or differ.
"""

import argparse
import contextlib
import gc
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections import defaultdict
from datetime import UTC, datetime

import comparison
import scripted_model
from comparison import shop, trees
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import samespan

TREES_SHOWN = 2
SECONDS_FOR_A_TRY = 300
SCRIPT_NOTICE = """\
The model is a script: it follows three rules, counts a word as a token, and has made-up prices.
It treats all frameworks alike, so they can differ only in the time that their own code takes.
It obeys the prompt "thrifty", which allows one tool call where some tasks need two."""


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", default="traces/", metavar="DIR", help="where to record (%(default)s)")
    parser.add_argument("--report", metavar="FILE", help="also write a report, such as report.html")
    parser.add_argument("--base-url", help="an OpenAI-compatible server, such as http://localhost:8000/v1")
    parser.add_argument("--model", help="the model's name on that server")
    parser.add_argument("--prices", metavar="FILE", help="for a model with no list price, as a local one")
    parser.add_argument(
        "--tasks", type=int, default=len(shop.TASKS), metavar="N", help="how many (%(default)s)"
    )
    arguments = parser.parse_args()
    if bool(arguments.base_url) != bool(arguments.model):
        parser.error("--base-url and --model go together")
    if not 1 <= arguments.tasks <= len(shop.TASKS):
        parser.error(f"--tasks must be from 1 to {len(shop.TASKS)}")
    if arguments.prices and not os.path.isfile(arguments.prices):
        parser.error(f"there is no price file {arguments.prices}")
    return arguments


def keep_spans_in_memory():
    """Only for drawing the trees: `samespan.record()` needs no provider from the program."""
    provider = TracerProvider(resource=Resource.create({"service.name": "shop-support"}))
    provider.add_span_processor(SimpleSpanProcessor(finished := InMemorySpanExporter()))
    trace.set_tracer_provider(provider)
    return finished


def candidate(framework, endpoint, prompt):
    agent = framework.build(endpoint, shop.PROMPTS[prompt])

    async def answer(question):
        with samespan.session(attributes={"prompt": prompt}):
            return await agent(question)

    return answer


def evaluate(frameworks, endpoint, tasks, folder):
    """Each framework with each prompt is a candidate, so that neither comparison tilts the other."""
    candidates = {
        f"{name}/{prompt}": candidate(framework, endpoint, prompt)
        for prompt in shop.PROMPTS
        for name, framework in frameworks.items()
    }
    # A first run pays for imports and for loading the model, which would count against whoever goes first.
    warm_up = samespan.evaluate(tasks[:1], candidates)
    if warm_up.interrupted:
        sys.exit("Interrupted.")
    if all(one.error for one in warm_up.tries):
        sys.exit(f"No framework got an answer from {endpoint.model}:\n{warm_up}")
    # Otherwise the collector's pass over all the frameworks' modules would count against one of them.
    gc.collect()
    gc.freeze()
    with samespan.record(folder):
        return samespan.evaluate(tasks, candidates, {"correct": shop.is_correct}, timeout=SECONDS_FOR_A_TRY)


def spans_by_case(result, finished):
    """By task and prompt, and then by framework, the spans below the try's own."""
    by_run, cases = defaultdict(list), defaultdict(dict)
    for span in finished.get_finished_spans():
        if span.parent:
            by_run[f"{span.context.trace_id:032x}"].append(span)
    for one in result.tries:
        framework, prompt = one.candidate.split("/")
        cases[one.task, prompt][framework] = by_run[one.run_id]
    return {case: dict(sorted(runs.items())) for case, runs in cases.items()}


def print_trees(cases, real_model):
    """Returns whether the frameworks' spans are identical."""
    shown = [(task["id"], "thorough") for task in shop.TASKS[:TREES_SHOWN]]
    questions, differing = {task["id"]: task["input"] for task in shop.TASKS}, 0
    for (task, prompt), runs in cases.items():
        found = list(trees.differences(runs, ignoring=trees.MODEL_DECIDES if real_model else ()))
        if (task, prompt) in shown or (found and differing < TREES_SHOWN):
            print(f"{task}, {prompt}: {questions[task]}\n{trees.side_by_side(runs)}")
            print(*(f"differs: {difference}\n" for difference in found), sep="")
        differing += bool(found)
    if differing:
        print(f"Verdict: NOT identical. The spans differ on {differing} of {len(cases)} cases.")
    else:
        print(f"Verdict: identical. The spans are the same on all {len(cases)} cases.")
    values = (
        "the attributes that the model does not decide" if real_model else "attributes, messages included"
    )
    print(f"Compared, for each task and prompt: trees, names, kinds, statuses, events and {values}.")
    print("Left out: ids, times, stack traces, the frameworks' names and their schemas for a tool.")
    if differing and real_model:
        print("A real model can take other steps in each run, and the spans then show that.")
    return not differing


def program():
    """The command of this Python's environment, which need not be on the PATH."""
    return shutil.which("samespan", path=sysconfig.get_path("scripts")) or "samespan"


def run_command(*arguments):
    print(f"\n$ samespan {shlex.join(arguments)}", flush=True)
    if status := subprocess.run([program(), *arguments]).returncode:
        sys.exit(status)


def print_serve_command(traces, prices):
    """With whole paths, since `scripts/run.py` runs this in the clone, wherever it was started."""
    words = [program(), "serve", os.path.abspath(traces)]
    words += ["--prices", os.path.abspath(prices)] if prices else []
    quoted = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    print(f"\nTo explore these runs in a browser:\n{quoted}")


def main():
    arguments = parse_arguments()
    finished = keep_spans_in_memory()
    samespan.instrument(capture_content=True)
    frameworks, missing = comparison.frameworks()
    for name, module in missing.items():
        print(f"{name} is left out, as {module} is not installed.")
    if not frameworks:
        sys.exit("No framework is installed. `python3 scripts/run.py demo` installs them.")
    is_real, prices = bool(arguments.base_url), arguments.prices
    started = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    with contextlib.ExitStack() as stack:
        if is_real:
            key = os.environ.get("OPENAI_API_KEY") or "unused"
            endpoint = shop.Endpoint(arguments.base_url, arguments.model, key)
        else:
            url = stack.enter_context(scripted_model.serve())
            endpoint = shop.Endpoint(url, scripted_model.NAME, "unused")
            prices = prices or os.path.relpath(scripted_model.PRICES)
        result = evaluate(frameworks, endpoint, shop.TASKS[: arguments.tasks], arguments.traces)
    identical = len(frameworks) == 1 or print_trees(spans_by_case(result, finished), is_real)
    print(f"\n{result}")
    if not is_real:
        print(f"\n{SCRIPT_NOTICE}")
    # The folder may hold earlier runs, of another model.
    options = [arguments.traces, "--pair-by", "task", "--since", started]
    options += ["--prices", prices] if prices else []
    if arguments.report:
        run_command("report", *options, "--by", "framework", "-o", arguments.report)
    for field in ("framework", "prompt") if len(frameworks) > 1 else ("prompt",):
        run_command("compare", *options, "--by", field)
    print_serve_command(arguments.traces, prices)
    is_sound = identical and not any(one.error for one in result.tries)
    return 0 if is_sound or is_real else 1


if __name__ == "__main__":
    sys.exit(main())
