"""CPU time and memory of the command on generated traces: reading them, their scores and their attributes.

Each measurement is a whole fresh process, start-up included, and the best of a few. Needs Linux or macOS.
List pages, searches and charts are timed by the clock, in a source that is open, so use an idle machine.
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
PAGES = """
import json, sys, time
from samespan_analysis.model.source import Filter
from samespan_analysis.store.opening import open_source
source = open_source([sys.argv[1]], attributes=True, search=True)
first, last = source.time_range()

def slowest(ask, questions):
    times = []
    for question in questions:
        start = time.perf_counter()
        ask(question)
        times.append(time.perf_counter() - start)
    return max(times)

def page(where, order="session"):
    source.runs(where, order=order, offset=5000)

def chart(where):
    source.periods(where, first, (last - first) // 100 + 1, 100)

# Each search differs, since a source remembers what its last few found.
print(json.dumps({
    "list page": slowest(lambda order: page(Filter(), order), ["newest", "slowest", "failures", "session"]),
    "by attribute": slowest(page, [Filter(attributes=(("server.port", port),)) for port in ("443", "80")]),
    "search": slowest(page, [Filter(text=text) for text in ("lookup", "shipped", "订单 soon", "nowhere")]),
    "chart": slowest(chart, [Filter(), Filter(status="failed"), Filter(text="should arrive")]),
}))
"""
CONTENT_SEARCH = """
import sys
from samespan_analysis.model.source import Filter
from samespan_analysis.store.opening import open_source
print(open_source([sys.argv[1]]).runs(Filter(text="LOOKUP")).total)
"""
BY_ATTRIBUTE = "SELECT attributes['server.port'] AS port, count(*) AS spans FROM spans GROUP BY ALL"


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
    """Returns the ids and the end of each run's agent."""
    chance, batch, agents = random.Random(1), [], []
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    with path.open("w", encoding="utf-8") as file:
        for number in range(runs):
            batch += make_run(chance, number, content)
            agents.append([batch[-1][key] for key in ("traceId", "spanId", "endTimeUnixNano")])
            while len(batch) >= SPANS_PER_LINE or (batch and number == runs - 1):
                scope = {"scope": {"name": "samespan"}, "spans": batch[:SPANS_PER_LINE]}
                request = {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}
                file.write(json.dumps(request, ensure_ascii=False, separators=(",", ":")) + "\n")
                del batch[:SPANS_PER_LINE]
    return agents


def write_scores(path, agents):
    """One score for each run, as `samespan.score()` writes it."""

    def record(number):
        trace_id, span_id, time = agents[number]
        attributes = [
            {"key": "gen_ai.evaluation.name", "value": {"stringValue": "correct"}},
            {"key": "gen_ai.evaluation.score.value", "value": {"doubleValue": float(number % 2)}},
        ]
        when = {"timeUnixNano": time, "observedTimeUnixNano": time}
        kind = {"severityNumber": 9, "severityText": "INFO", "eventName": "gen_ai.evaluation.result"}
        return when | kind | {"traceId": trace_id, "spanId": span_id, "flags": 1, "attributes": attributes}

    with path.open("w", encoding="utf-8") as file:
        for start in range(0, len(agents), SPANS_PER_LINE):
            records = list(map(record, range(start, min(start + SPANS_PER_LINE, len(agents)))))
            scope = {"scope": {"name": "samespan"}, "logRecords": records}
            file.write(json.dumps({"resourceLogs": [{"scopeLogs": [scope]}]}, separators=(",", ":")) + "\n")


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


def require(holds, what):
    if not holds:
        raise SystemExit(f"{what}: the answer is wrong")


def attribute_queries(path, runs):
    """Each kind of query that needs attributes: its program and arguments, and a test of its JSON."""
    return {
        "compare --by": (
            [SAMESPAN, "compare", path, "--by", "server.address", "--json"],
            lambda answer: [group["runs"] for group in answer["groups"]] == [runs],
        ),
        "sql": (
            [SAMESPAN, "sql", BY_ATTRIBUTE, path, "--json"],
            lambda answer: {"port": "443", "spans": runs * 5} in answer,
        ),
        "content search": ([CONTENT_SEARCH, path], lambda answer: answer == runs),
    }


def measure_round(path, scores, cache, runs):
    """Yields each measurement with its name."""
    shutil.rmtree(cache, ignore_errors=True)
    yield "json.loads", measure(BASELINE, path)
    for name, sources in (("with scores", [path, scores]), ("first", [path]), ("repeat", [path])):
        measured = measure(SAMESPAN, "summary", *sources, "--json")
        totals = json.loads(measured.output)
        require((totals["spans"], totals["output_tokens"]) == (runs * SPANS_PER_RUN, runs * 500), name)
        require([one["runs"] for one in totals["scores"]] == [runs] * (scores in sources), name)
        yield name, measured
    # Each of these starts from the cache that a first summary leaves.
    without_attributes = cache.rename(cache.with_name("kept"))
    for name, (command, is_right) in attribute_queries(path, runs).items():
        shutil.copytree(without_attributes, cache)
        measured = measure(*command)
        require(is_right(json.loads(measured.output)), name)
        shutil.rmtree(cache)
        yield name, measured
    without_attributes.rename(cache)


def measure_size(spans, content, rounds):
    with tempfile.TemporaryDirectory() as folder:
        path, scores, cache = (Path(folder, name) for name in ("traces.jsonl", "scores.jsonl", "cache"))
        runs = spans // SPANS_PER_RUN
        os.environ["SAMESPAN_CACHE_DIR"] = str(cache)
        write_scores(scores, write_traces(path, runs, content))
        found = {}
        for _ in range(rounds):
            for name, measured in measure_round(path, scores, cache, runs):
                found.setdefault(name, []).append(measured)
        result = {name: min(times).cpu for name, times in found.items()}
        peaks = {name: max(one.megabytes for one in times) for name, times in found.items()}
        print(f"{spans:,} spans, {path.stat().st_size / 1e6:,.0f} MB, {runs:,} scores")
        for name in found:
            print(f"  {name:16}{result[name]:8.2f} s{peaks[name]:6.0f} MB")
        result["memory"] = max(peaks.values())
        result["attribute"] = max(result[name] for name in attribute_queries(path, runs))
        result["pages"] = json.loads(measure(PAGES, path).output)
        for name, seconds in result["pages"].items():
            print(f"  {name:16}{seconds:8.2f} s of wall time", flush=True)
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
    largest = results[large]
    growth = (largest["first"] / large) / (results[small]["first"] / small)
    targets += [
        (f"repeat / first read at {large:,}", largest["repeat"] / largest["first"], 0.1),
        (
            f"first query of an attribute / first read at {large:,}",
            largest["attribute"] / largest["first"],
            2,
        ),
        (f"first read with scores / without at {large:,}", largest["with scores"] / largest["first"], 1.2),
        ("time for each span, largest / smallest size", growth, 1.2),
        ("peak memory in MB", max(result["memory"] for result in results.values()), 1000),
        *((f"{name} at {large:,}, in seconds", wall, 1) for name, wall in largest["pages"].items()),
    ]
    for name, value, limit in targets:
        print(f"{'met   ' if value <= limit else 'MISSED'} {name}: {value:.2f} (at most {limit})")
    return int(any(value > limit for _, value, limit in targets))


if __name__ == "__main__":
    sys.exit(main())
