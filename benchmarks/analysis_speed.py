"""CPU time and memory of `samespan summary` on generated traces.

Each measurement is a whole fresh process, start-up included, and the best of a few. Needs Linux or macOS.
Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SPANS_PER_RUN = 10
SPANS_PER_LINE = 512  # the default batch of the OpenTelemetry SDK
WORDS = [
    "the",
    "order",
    "was",
    "shipped",
    "on",
    "Monday",
    "and",
    "should",
    "arrive",
    "订单",
    "已发货",
    "soon",
]
MODELS = [("openai", "gpt-4o"), ("anthropic", "claude-sonnet-4-5"), ("deepseek", "deepseek-chat")]

SAMESPAN = "from samespan_analysis.cli import main; main()"
BASELINE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
RUN_LIST = """
import sys, time
from samespan_analysis.store.opening import open_source
source, slowest = open_source([sys.argv[1]]), 0
for order in ("newest", "slowest", "failures", "session"):
    for search in ("", "lookup", "no such text"):
        start = time.process_time()
        source.runs(order=order, search=search, offset=5000)
        slowest = max(slowest, time.process_time() - start)
print(slowest)
"""


class Measured(NamedTuple):
    cpu: float
    megabytes: float
    output: str


def make_run(chance, number, content):
    """An agent with five model calls and four tool calls, in the order in which they end."""
    trace_id, agent_id = chance.randbytes(16).hex(), chance.randbytes(8).hex()
    began = now = 1_780_000_000 * 10**9 + number * 10**9
    provider, model = chance.choice(MODELS)
    session = f"session-{number // 4}"
    shared = {
        "gen_ai.agent.name": f"agent-{number % 7}",
        "gen_ai.conversation.id": session,
        "session.id": session,
        "samespan.framework.name": chance.choice(["agentscope", "langchain", "autogen"]),
        "samespan.framework.version": "1.0.0",
    }

    def text(words):
        return " ".join(chance.choices(WORDS, k=words))

    def messages(role, words):
        return json.dumps(
            [{"role": role, "parts": [{"type": "text", "content": text(words)}]}], ensure_ascii=False
        )

    def span(operation, subject, start, attributes):
        values = {"gen_ai.operation.name": operation, **shared, **attributes}
        is_agent = operation == "invoke_agent"
        return {
            "traceId": trace_id,
            "spanId": agent_id if is_agent else chance.randbytes(8).hex(),
            "parentSpanId": "" if is_agent else agent_id,
            "name": f"{operation} {subject}",
            "kind": 1,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(now),
            "attributes": [
                {"key": key, "value": {"stringValue" if isinstance(value, str) else "intValue": str(value)}}
                for key, value in values.items()
            ],
            "status": {"code": 2} if chance.random() < 0.02 else {},
        }

    for step in range(SPANS_PER_RUN - 1):
        start, now = now + 10**6, now + chance.randrange(10**7, 10**9)
        if step % 2:
            attributes = {
                "gen_ai.tool.name": "lookup",
                "gen_ai.tool.call.id": f"call_{chance.randbytes(8).hex()}",
            }
            if content:
                attributes |= {"gen_ai.tool.call.arguments": '{"id": 7}', "gen_ai.tool.call.result": text(30)}
            yield span("execute_tool", "lookup", start, attributes)
        else:
            attributes = {
                "gen_ai.provider.name": provider,
                "gen_ai.request.model": model,
                "gen_ai.response.model": model,
                "gen_ai.response.id": f"chatcmpl-{chance.randbytes(12).hex()}",
                "gen_ai.usage.input_tokens": chance.randrange(100, 9000),
                "gen_ai.usage.output_tokens": 100,
                "server.address": "models.example",
                "server.port": 443,
            }
            if content:
                attributes["gen_ai.input.messages"] = messages("user", 30 + 15 * step)
                attributes["gen_ai.output.messages"] = messages("assistant", 25)
            yield span("chat", model, start, attributes)
    yield span("invoke_agent", shared["gen_ai.agent.name"], began, {})


def write_traces(path, runs, content):
    chance, batch = random.Random(1), []
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    with path.open("w", encoding="utf-8") as file:
        for number in range(runs):
            batch += make_run(chance, number, content)
            while len(batch) >= SPANS_PER_LINE or (batch and number == runs - 1):
                scope = {"scope": {"name": "samespan"}, "spans": batch[:SPANS_PER_LINE]}
                request = {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}
                file.write(json.dumps(request, ensure_ascii=False, separators=(",", ":")) + "\n")
                del batch[:SPANS_PER_LINE]


def measure(program, *arguments):
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments], stdout=subprocess.PIPE, text=True
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("a measured command failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Measured(usage.ru_utime + usage.ru_stime, megabytes, output)


def measure_size(spans, content, rounds):
    with tempfile.TemporaryDirectory() as folder:
        path, cache, runs = Path(folder, "traces.jsonl"), Path(folder, "cache"), spans // SPANS_PER_RUN
        os.environ["SAMESPAN_CACHE_DIR"] = str(cache)
        write_traces(path, runs, content)
        found = {"json.loads": [], "first": [], "repeat": []}
        for _ in range(rounds):
            shutil.rmtree(cache, ignore_errors=True)
            found["json.loads"].append(measure(BASELINE, path))
            for name in ("first", "repeat"):
                found[name].append(measure(SAMESPAN, "summary", path, "--json"))
                totals = json.loads(found[name][-1].output)
                if (totals["spans"], totals["output_tokens"]) != (runs * SPANS_PER_RUN, runs * 500):
                    raise SystemExit("the totals are wrong")
        result = {name: min(times).cpu for name, times in found.items()}
        result["memory"] = max(one.megabytes for one in found["first"] + found["repeat"])
        result["page"] = float(measure(RUN_LIST, path).output)
        print(
            f"{spans:,} spans, {path.stat().st_size / 1e6:,.0f} MB: json.loads {result['json.loads']:.2f} s,"
            f" first read {result['first']:.2f} s, repeat {result['repeat']:.2f} s,"
            f" peak {result['memory']:.0f} MB, slowest page of runs {result['page']:.2f} s",
            flush=True,
        )
        return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-content", action="store_true", help="spans without messages and results")
    options = parser.parse_args()
    results = {
        size: measure_size(size, not options.no_content, options.rounds) for size in sorted(options.spans)
    }

    small, large = min(results), max(results)
    targets = [
        (f"first read / json.loads at {size:,}", r["first"] / r["json.loads"], 3)
        for size, r in results.items()
    ]
    growth = (results[large]["first"] / large) / (results[small]["first"] / small)
    targets += [
        (f"repeat / first read at {large:,}", results[large]["repeat"] / results[large]["first"], 0.1),
        ("time for each span, largest / smallest size", growth, 1.2),
        ("peak memory in MB", max(result["memory"] for result in results.values()), 1000),
        ("seconds for a page of runs", results[large]["page"], 1),
    ]
    for name, value, limit in targets:
        print(f"{'met   ' if value <= limit else 'MISSED'} {name}: {value:.2f} (at most {limit})")
    return int(any(value > limit for _, value, limit in targets))


if __name__ == "__main__":
    sys.exit(main())
