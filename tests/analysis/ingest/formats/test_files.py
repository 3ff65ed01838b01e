import gzip
import io
import json
import os
from contextlib import closing
from pathlib import Path

import pytest

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats.files import Position, TraceFile
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import chat, request, run
from tests.analysis.ingest.formats import samples

LINES = b"".join(json.dumps(request([span]), ensure_ascii=False).encode() + b"\n" for span in samples.spans())
PRETTY = json.dumps(samples.otlp(), indent=2).encode()
BOM = b"\xef\xbb\xbf"
SAVED = {
    "OTLP lines": LINES,
    "OTLP document": PRETTY,
    "no last newline": LINES.rstrip(),
    "mark, CRLF and blank lines": BOM + b"\r\n" + LINES.replace(b"\n", b"\r\n \r\n"),
    "document with mark and CRLF": BOM + b"\r\n" + PRETTY.replace(b"\n", b"\r\n"),
    "files joined with their marks": b"".join(BOM + line for line in LINES.splitlines(keepends=True)),
    "documents in a row": b"\n".join(
        json.dumps(json.loads(one), indent=1).encode() for one in LINES.splitlines()
    ),
    "gzip lines": gzip.compress(LINES),
    "gzip document": gzip.compress(PRETTY),
    "written twice": LINES + LINES,
    "among logs and metrics": b'{"resourceLogs":[{}]}\n' + LINES + b'{"resourceMetrics":[]}\n',
    "half an emoji": LINES.replace(b'"shop"', b'"shop", "note": "\\\\ud83d \\ud83d\\ude00 \\ud83d"'),
    "numbers without end": LINES.replace(
        b'"attributes": [{', b'"attributes": [{"key": "n", "value": {"doubleValue": "-Infinity"}}, {', 1
    ).replace(b'"attributes": [{', b'"attributes": [{"key": "m", "value": {"doubleValue": "NaN"}}, {', 1),
    "upper-case ids": LINES.replace(samples.TRACE_ID.encode(), samples.TRACE_ID.upper().encode()),
    **{
        name: json.dumps(document).encode()
        for name, document in {
            "array with base64 ids": [samples.protobuf_json()],
            "Tempo": samples.tempo(),
            "Tempo's API": {"trace": samples.protobuf_json(), "metrics": {}},
            "Jaeger trace": samples.jaeger(),
            "Jaeger download": {"data": [samples.jaeger()], "errors": None},
            "Jaeger's API": {"result": samples.otlp()},
        }.items()
    },
}


def saved(tmp_path, data):
    (tmp_path / "t.json").write_bytes(data)
    return tmp_path / "t.json"


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_trace(name, tmp_path, samespan):
    result = samespan("summary", saved(tmp_path, SAVED[name]), "--json")
    assert (result.code, result.err) == (0, "")
    assert samples.TOTALS.items() <= result.json.items()
    with closing(open_source([tmp_path / "t.json"])) as source:
        trace = source.trace(samples.TRACE_ID.lstrip("0"))
    (root,) = trace.roots
    asked, used, _ = trace.children(root)
    assert (trace.trace_id, root.service, trace.duration_ms) == (samples.TRACE_ID, "shop", 100)
    assert asked.attributes["gen_ai.input.messages"][0]["parts"][0]["content"] == "天气 in Zürich?"
    assert (used.status, used.status_message, used.links[0].span_id) == ("error", "late", asked.span_id)
    assert [(event.name, event.attributes) for event in used.events] == [("exception", {"a": "b"})]


@pytest.mark.parametrize("name", ["OTLP lines", "gzip document"])
def test_standard_input_leaves_nothing_behind(name, samespan, monkeypatch, tmp_path, cache_dir):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED[name])))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert samples.TOTALS.items() <= samespan("summary", "-", "--json").json.items()
    assert not list(tmp_path.iterdir())
    assert not cache_dir.exists()


def test_a_folder_is_searched_and_other_json_in_it_is_skipped(tmp_path, samespan):
    (tmp_path / "old").mkdir()
    first, rest = LINES.split(b"\n", 1)
    for name, data in {
        "a.ndjson": first,
        "old/b.jsonl.gz": gzip.compress(rest),
        "x.txt": b"?",
        "._a.json": b"?",
    }.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "settings.json").write_text('{"data": 3}')
    result = samespan("summary", tmp_path, tmp_path / "a.ndjson", "--json")
    assert samples.TOTALS.items() <= result.json.items()
    assert result.err.count("\n") == 1
    assert "settings.json: skipped" in result.err


@pytest.mark.parametrize(
    "end", [LINES[:300], LINES[:300] + bytes(99), bytes(99)], ids=["cut", "padded", "zeros"]
)
def test_a_half_written_line_is_skipped_with_a_warning_every_time(end, tmp_path, samespan):
    path = saved(tmp_path, LINES + end)
    for _ in range(2):
        result = samespan("summary", path, "--json")
        assert (result.code, result.json["spans"]) == (0, 4)
        assert result.err == f"warning: {path}, line 5: skipped a half-written last line\n"


def test_a_line_may_be_cut_anywhere():
    line = LINES.splitlines()[1].replace(b'"kind": 1', b'"x": [-1.5e-3, true, null, "\\ud83d\\ude00\\n"]')
    for cut in range(1, len(line)):
        position = Position()
        pieces = TraceFile(io.BufferedReader(io.BytesIO(LINES + line[:cut])), "t").pieces(position)
        assert (len(list(pieces)), position) == (4, Position(len(LINES), 5, half_written=True))


def nested(depth):
    value = "x"
    for _ in range(depth):
        value = {"k": value}
    return json.dumps(request(run(chat(0, 1, attrs={"deep": value})))).encode()


BAD = {
    "line 2: not valid JSON": LINES.replace(b"\n", b"\n{oops}\n", 1),
    "line 1: not valid JSON: it ends too early": LINES[:90] + b"\n" + LINES,
    "line 1: not valid JSON: invalid character": b"name,tokens\nchat,3\n",
    "line 3: not valid JSON": PRETTY.replace(b"    {", b"    ?", 1),
    "line 4: not valid JSON: trailing comma": LINES[:-2] + b",}",
    "ends too early": PRETTY[:-40],
    "line 5: not valid JSON": LINES + b"garbage",
    "not OTLP, Jaeger or Tempo": b'{"hello": [1]}',
    "line 5: this is JSON, but not": LINES + b"[1]\n",
    "is not a trace id": LINES.replace(samples.TRACE_ID.encode(), b"\\u001b[2J"),
    "startTimeUnixNano": LINES.replace(b'"startTimeUnixNano": "', b'"startTimeUnixNano": "-'),
    "UTF-16": LINES.decode().encode("utf-16"),
    "not UTF-8": LINES.replace("ü".encode(), b"\xfc"),
    "gzip data is damaged": gzip.compress(LINES)[:-20],
    "nested more than 100 levels": nested(101),
    "levels deep": b'{"resourceSpans": [], "x": ' + b"[" * 200_000 + b"]" * 200_000 + b"}",
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_input_gets_one_line_that_names_the_cause(cause, tmp_path, samespan):
    result = samespan("summary", saved(tmp_path, BAD[cause]))
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
    assert "t.json" in result.err
    assert "\x1b" not in result.err


def test_nesting_at_the_limit_is_read(tmp_path, samespan):
    assert samespan("summary", saved(tmp_path, nested(100)), "--json").json["spans"] == 1


@pytest.mark.parametrize(
    "data", [PRETTY, gzip.compress(b"{" + b" " * 10**6)], ids=["document", "packed line"]
)
def test_input_past_the_size_limit_is_refused(data, tmp_path, samespan, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 2000)
    result = samespan("summary", saved(tmp_path, data))
    assert result.code == 2
    assert "larger than the limit" in result.err


def test_missing_and_empty_sources(tmp_path, samespan):
    assert "no such file or folder" in samespan("summary", tmp_path / "gone").err
    assert "no trace files" in samespan("summary", tmp_path).err
    assert samespan("summary", saved(tmp_path, b"")).out == "No runs found.\n"


def test_stored_format_1_opens_whole(samespan):
    path = Path(__file__).parents[3] / "data" / "format-1.jsonl"
    result = samespan("summary", path, "--json")
    assert result.err == ""
    assert {
        "traces": 2,
        "spans": 11,
        "failed": 1,
        "input_tokens": 197,
        "output_tokens": 53,
    }.items() <= result.json.items()
    with closing(open_source([path])) as source:
        read = {span.span_id: span for trace in source.traces() for span in trace.spans}
    for line in path.read_bytes().splitlines():
        for batch in json.loads(line)["resourceSpans"]:
            for written in (span for group in batch["scopeSpans"] for span in group["spans"]):
                span = read.pop(written["spanId"])
                assert {pair["key"] for pair in written.get("attributes", ())} <= span.attributes.keys()
                assert (len(span.events), len(span.links)) == (
                    len(written.get("events", ())),
                    len(written.get("links", ())),
                )
    assert not read


@pytest.mark.skipif("SAMESPAN_TEST_TRACES" not in os.environ, reason="needs a folder of other tools' traces")
def test_other_tools_files_give_the_totals_in_their_expected_json(samespan):
    folder = Path(os.environ["SAMESPAN_TEST_TRACES"])
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        found = samespan("summary", folder / name, "--json").json
        assert {key: found[key] for key in samples.TOTALS} == {
            key: expected[key] for key in samples.TOTALS
        }, name
