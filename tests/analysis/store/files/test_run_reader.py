"""Whole runs come in the order asked, with no piece of a file parsed twice and few runs in memory."""

import gzip
import json
import random
import tracemalloc
from collections import Counter
from contextlib import closing

import pytest

from samespan_analysis.ingest.formats.files import TraceFile
from samespan_analysis.store.files import run_reader, spool
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, request, run, score, span, write, write_scores


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(run_reader, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 10_000)


@pytest.fixture
def reads(monkeypatch):
    """The places that were read, and `open` for each time that a file was opened."""
    seen, piece, opening = Counter(), TraceFile.piece, run_reader.open_trace_file
    monkeypatch.setattr(TraceFile, "piece", lambda self, place: seen.update([place]) or piece(self, place))
    monkeypatch.setattr(
        run_reader, "open_trace_file", lambda *given: seen.update(["open"]) or opening(*given)
    )
    return seen


def turn(number, words=1):
    """The higher its number, the longer it takes."""
    return agent("a", 0, 10 + number, chat(1, 5, input=f"{number} " * words), chat(5, 9))


def number_of(trace):
    return int(trace.spans[1].attributes["gen_ai.input.messages"][0]["parts"][0]["content"].split()[0])


@pytest.mark.parametrize("form", ["lines", "gzip", "document"])
def test_each_piece_is_parsed_once_whatever_the_order(form, tmp_path, reads):
    spans = [one for number in range(40) for one in run(turn(number))]
    random.Random(1).shuffle(spans)
    text = "".join(json.dumps(request(spans[at : at + 5])) + "\n" for at in range(0, len(spans), 5))
    data = (json.dumps(request(spans), indent=1) if form == "document" else text).encode()
    (path := tmp_path / "t.json").write_bytes(gzip.compress(data) if form == "gzip" else data)
    with closing(open_source([path])) as source:
        reads.clear()
        found = [(number_of(trace), len(trace.spans)) for trace in source.traces(order="slowest")]
    assert found == [(number, 3) for number in reversed(range(40))]
    assert reads.pop("open") == 1 or form == "lines"
    assert set(reads.values()) == {1}


@pytest.mark.parametrize("form", ["traces", "one trace", "gzip"])
def test_memory_holds_a_few_runs_and_not_all(form, tmp_path):
    turns = [turn(number, words=30_000) for number in range(100)]
    spans = run(span("job", 0, 999, *turns)) if form == "one trace" else [s for t in turns for s in run(t)]
    path = write(tmp_path / "t.jsonl", *([one] for one in spans))
    content = path.stat().st_size
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    with closing(open_source([path])) as source:
        next(source.traces(limit=1))
        tracemalloc.start()
        try:
            found = [number_of(trace) for trace in source.traces(order="slowest")]
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert found == list(reversed(range(100)))
    assert peak < content / 3


def test_a_reader_that_stops_early_reads_little(tmp_path, reads):
    path = write(tmp_path / "t.jsonl", *(run(turn(number)) for number in range(40)))
    with closing(open_source([path])) as source:
        reads.clear()
        assert number_of(next(source.traces(order="slowest"))) == 39
    assert reads["open"] == 1


def test_reading_goes_on_after_a_file_is_replaced_halfway(tmp_path):
    runs = [run(turn(number), at=number) for number in range(6)]
    path = write(tmp_path / "t.jsonl", *runs)
    with closing(open_source([path])) as source:
        traces = source.traces()
        first = next(traces)
        write(tmp_path / "new", *runs[3:]).replace(path)
        assert list(map(number_of, [first, *traces])) == [0, 3, 4, 5]


def test_scores_come_with_their_runs_from_any_file(tmp_path):
    alone, shared = run(turn(0)), run(turn(1), turn(2))
    write(tmp_path / "spans.jsonl", alone, shared)
    given = [
        score(spans, "s", 1, of=of, explanation=str(n))
        for n, (spans, of) in enumerate([(alone, 0), (shared, 0), (shared, 3)])
    ]
    write_scores(tmp_path / "later.jsonl", *given)
    with closing(open_source([tmp_path])) as source:
        found = {number_of(trace): [one.explanation for one in trace.scores] for trace in source.traces()}
    assert found == {0: ["0"], 1: ["1"], 2: ["2"]}
