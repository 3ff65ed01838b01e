"""How many spans `samespan serve --receive` takes in, in how much memory, and how its dashboard keeps up.

    python benchmarks/receiver_speed.py [--rate 10000] [--seconds 60] [--json] [--encrypt] [--no-content]

Four senders in this process post gzipped requests of 510 spans over loopback, at that rate or, with 0, as
fast as they are answered. A fifth asks for a list page each second. It exits with 1 if the rate is missed, a
list page takes over a second, a run is missing at the end or, without --encrypt, memory grows by a quarter
from the middle third of the time to the last. It needs httpx and psutil.
"""

import argparse
import gzip
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
from pyrage import x25519

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.analysis_speed import SPANS_PER_RUN, make_run
from tests.analysis.builders import request
from tests.analysis.serving import serving
from tests.core.export.reading import parse

SENDERS, RUNS_PER_REQUEST, TEMPLATES = 4, 51, 40
SPANS_PER_REQUEST = RUNS_PER_REQUEST * SPANS_PER_RUN
MARK = b"\xfe\xed\xfa\xce\xca\xfe"


def make_templates(options):
    """Bodies whose trace ids start with `MARK`. To replace that costs the senders next to nothing."""
    chance, numbers = random.Random(1), itertools.count()
    for _ in range(TEMPLATES):
        runs = [make_run(chance, next(numbers), not options.no_content) for _ in range(RUNS_PER_REQUEST)]
        spans = [span | {"traceId": MARK.hex() + span["traceId"][12:]} for run in runs for span in run]
        spans = [{key: value for key, value in span.items() if value != ""} for span in spans]
        text = json.dumps(request(spans), ensure_ascii=False, separators=(",", ":")).encode()
        yield text if options.json else parse(text).SerializeToString()


def send(served, options, templates, numbers, began):
    """Returns the time that each accepted request took."""
    token = served.sending["OTEL_EXPORTER_OTLP_HEADERS"].partition("%20")[2]
    headers = {"Authorization": f"Bearer {token}", "Content-Encoding": "gzip"}
    headers["Content-Type"] = "application/json" if options.json else "application/x-protobuf"
    spell, waits = (lambda raw: raw.hex().encode()) if options.json else bytes, []
    with httpx.Client(headers=headers, timeout=60, trust_env=False) as web:
        for number in numbers:
            due = began + number * SPANS_PER_REQUEST / options.rate if options.rate else 0
            if max(due, time.perf_counter()) >= began + options.seconds:
                return waits
            body = templates[number % TEMPLATES].replace(spell(MARK), spell((number + 1).to_bytes(6)))
            body = gzip.compress(body, 1)
            time.sleep(max(due - time.perf_counter(), 0))
            start = time.perf_counter()
            web.post(f"http://127.0.0.1:{served.port}/v1/traces", content=body).raise_for_status()
            waits.append(time.perf_counter() - start)
    return waits


def megabytes(processes):
    return sum(process.memory_info().rss for process in processes) / 1e6


def measure(served, options, templates):
    server, numbers, began = psutil.Process(served.pid), itertools.count(), time.perf_counter()
    processes, pages, memory = [server, *server.children()], [], []
    address = f"http://127.0.0.1:{served.port}/api/runs"
    with (
        ThreadPoolExecutor(SENDERS) as threads,
        httpx.Client(headers=served.headers("content"), timeout=300, trust_env=False) as web,
    ):
        senders = [threads.submit(send, served, options, templates, numbers, began) for _ in range(SENDERS)]
        while not all(sender.done() for sender in senders):
            start = time.perf_counter()
            shown = web.get(address).raise_for_status().json()["total"]
            pages.append(time.perf_counter() - start)
            memory.append((megabytes(processes[:1]), megabytes(processes[1:])))
            time.sleep(max(start + 1 - time.perf_counter(), 0))
        waits = [wait for sender in senders for wait in sender.result()]
        runs, ended = len(waits) * RUNS_PER_REQUEST, time.perf_counter()
        shown_then = shown
        while shown < runs and time.perf_counter() < ended + 2 * options.seconds:
            time.sleep(1)
            shown = web.get(address).raise_for_status().json()["total"]

    caught_up = time.perf_counter() - ended
    rate, third = runs * SPANS_PER_RUN / options.seconds, len(memory) // 3
    thirds = [memory[:third], memory[third : 2 * third], memory[2 * third :]]
    peaks = [max(map(sum, part)) for part in thirds]
    print(f"accepted      {runs * SPANS_PER_RUN:,} spans, {rate:,.0f} a second")
    print(f"a request     median {statistics.median(waits):.2f} s, slowest {max(waits):.2f} s")
    print(f"a list page   median {statistics.median(pages):.2f} s, slowest {max(pages):.2f} s")
    print(f"shown         {shown_then / runs:.0%} at the end")
    print(f"  then        {shown:,} of {runs:,} runs after {caught_up:.0f} s")
    print(f"peak MB       {[round(peak) for peak in peaks]} in each third of the time")
    print(f"  of it       {[round(max(one[1] for one in part)) for part in thirds]} outside the dashboard")
    is_flat = options.encrypt or peaks[2] < 1.25 * peaks[1]
    return rate >= 0.99 * options.rate and max(pages) <= 1 and shown == runs and is_flat


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rate", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=60)
    for switch in ("--json", "--encrypt", "--no-content"):
        parser.add_argument(switch, action="store_true")
    options = parser.parse_args()
    templates = list(make_templates(options))
    with tempfile.TemporaryDirectory() as folder:
        arguments = [Path(folder, "traces"), "--receive"]
        if options.encrypt:
            Path(folder, "key").write_text(str(key := x25519.Identity.generate()))
            arguments += ["--encrypt-to", key.to_public(), "--identity", Path(folder, "key")]
        with serving(Path(folder, "cache"), *arguments) as served:
            return int(not measure(served, options, templates))


if __name__ == "__main__":
    sys.exit(main())
