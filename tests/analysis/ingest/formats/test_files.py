import errno
import gzip
import io
import json
import os
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats import framing
from samespan_analysis.ingest.formats.compression import zstd
from samespan_analysis.ingest.formats.files import (
    MAX_FAULTS_NAMED,
    Position,
    TraceFile,
    UnreadableFileError,
    open_trace_file,
)
from samespan_analysis.store.files import live_files
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import chat, request, run, write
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
    "zstd lines, a frame each": b"".join(map(zstd.compress, LINES.splitlines(keepends=True))),
    "document with no indent": b"\n" + json.dumps(samples.otlp(), indent=0).encode(),
    "empty requests": b'{}\n{"resourceSpans": []}\n'
    + LINES
    + b'{"resourceSpans": [{"scopeSpans": [{}]}]}\n{}',
    "nulls for defaults": LINES.replace(b'"kind": 1', b'"kind": null, "flags": null'),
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


def test_a_folder_is_searched_and_what_is_skipped_is_named(tmp_path, samespan):
    folder = tmp_path / "traces"
    (folder / "old").mkdir(parents=True)
    lines = LINES.splitlines()
    for name, data in {
        "a.ndjson": lines[0],
        "old/b.jsonl.2.gz": gzip.compress(lines[1]),
        "old/b.jsonl-20260101.zst": zstd.compress(lines[2]),
        "old/b.JSONL.1": lines[3],
        "settings.json": b'{"data": 3}',
        "broken.json": b"?",
        **dict.fromkeys(["x.txt", "old/b.jsonl.bak", "._a.json", "README.md", "report.html"], b"?"),
    }.items():
        (folder / name).write_bytes(data)
    (folder / "elsewhere").symlink_to(tmp_path.parent)
    (folder / "latest").symlink_to(folder / "old")
    for _ in range(2):
        result = samespan("summary", folder, folder / "a.ndjson", "--json")
        assert samples.TOTALS.items() <= result.json.items()
        broken, foreign, others = result.err.splitlines()
        assert "broken.json, line 1: skipped the file: not valid JSON" in broken
        assert "settings.json, line 1: skipped the file: this is JSON, but" in foreign
        assert f"{folder}: skipped x.txt, elsewhere, old/b.jsonl.bak;" in others
    with closing(open_source([folder])) as source:
        assert source.damaged() == [broken.removeprefix("warning: ")]


@pytest.mark.parametrize(
    "end", [LINES[:300], LINES[:300] + bytes(99), bytes(99)], ids=["cut", "padded", "zeros"]
)
def test_a_half_written_line_is_skipped_with_a_warning_every_time(end, tmp_path, samespan):
    path = saved(tmp_path, LINES + end)
    os.utime(path, (0, 0))
    for _ in range(2):
        result = samespan("summary", path, "--json")
        assert (result.code, result.json["spans"]) == (0, 4)
        assert result.err == f"warning: {path}, line 5: skipped a half-written last line\n"


@pytest.mark.parametrize("data", [LINES * 2, gzip.compress(LINES * 2, 0)], ids=["plain", "packed"])
@pytest.mark.parametrize("goes_on", [True, False], ids=["live", "crashed"])
def test_check_passes_on_a_last_line_only_if_it_is_still_being_written(
    data, goes_on, tmp_path, samespan, monkeypatch
):
    path, cut = saved(tmp_path, data[:-300]), len(data) - 300
    clock = [path.stat().st_mtime]

    def sleep(seconds):
        clock[0] += seconds
        if goes_on:
            with path.open("ab") as file:
                file.write(data[cut:])

    monkeypatch.setattr(live_files, "time", SimpleNamespace(time=lambda: clock[0], sleep=sleep))
    result = samespan("check", path, "--max-error-rate", "1")
    assert (result.code, "skipped" in result.err) == ((0, False) if goes_on else (1, True))


def test_a_file_that_may_not_be_opened_is_damage_until_it_may(tmp_path, samespan, monkeypatch):
    saved(tmp_path, LINES)
    locked, opening = write(tmp_path / "locked.jsonl", run(chat(0, 1))), Path.open
    write(tmp_path / "lost+found" / "old.jsonl", run(chat(0, 1)))

    def refuse(path, *given, **more):
        if path == locked:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return opening(path, *given, **more)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)  # a mode would not stop root
        found = samespan("summary", tmp_path, "--json").json
        assert (found["spans"], found["damaged"]) == (4, [f"{locked}: skipped the file: Permission denied"])
        assert samespan("summary", locked).code == 2
    found = samespan("summary", tmp_path, "--json").json
    assert (found["spans"], found["damaged"]) == (5, [])


def test_a_line_may_be_cut_anywhere():
    line = LINES.splitlines()[1].replace(b'"kind": 1', b'"x": [-1.5e-3, true, null, "\\ud83d\\ude00\\n"]')
    for cut in range(1, len(line)):
        spans, _, damage = samples.read(LINES + line[:cut])
        assert (len(spans), damage) == (4, ["t, line 5: skipped a half-written last line"])


def nested(depth):
    value = "x"
    for _ in range(depth):
        value = {"k": value}
    return json.dumps(request(run(chat(0, 1, attrs={"deep": value})))).encode()


ROW = SAVED["documents in a row"]
FIRST = ROW.index(b"\n}") + 3
DAMAGED = {
    "line 2: skipped: not valid JSON": (LINES.replace(b"\n", b"\n{oops}\n", 1), 4),
    "line 1: skipped: not valid JSON: it ends too early": (LINES[:90] + b"\n" + LINES, 4),
    "line 1: skipped: not valid JSON: invalid character": (b"Starting\n" + ROW, 4),
    "line 4: skipped: not valid JSON: trailing comma": (LINES[:-2] + b",}", 3),
    "line 5: skipped: not valid JSON": (LINES + b"garbage", 4),
    "line 5: skipped: this is JSON, but": (LINES + b"[1]\n", 4),
    "line 2: skipped: not valid JSON: it is not UTF-8": (LINES.replace("ü".encode(), b"\xfc"), 3),
    "line 1: skipped: not valid trace data": (LINES.replace(b'"name": "invoke', b'"name": 1, "x": "'), 3),
    "line 1: skipped: a value is nested": (nested(101) + b"\n" + LINES, 4),
    "line 3: skipped: not valid JSON": (ROW.replace(b"  {", b"  ?", 1), 3),
    "skipped: not valid JSON: it ends too early": (ROW[: FIRST - 30] + b"\n" + ROW[FIRST:], 3),
    "skipped a half-written last line": (ROW[:-30], 3),
    "line 5: skipped the rest: the compressed data is cut short": (gzip.compress(LINES)[:-4], 4),
    "line 5: skipped the rest: the compressed data is damaged": (zstd.compress(LINES) + b"garbage!", 4),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_a_damaged_piece_costs_only_itself(message):
    data, left = DAMAGED[message]
    spans, _, (damage,) = samples.read(data)
    assert len(spans) == left
    assert message in damage


def test_damage_is_named_from_the_cache_and_after_an_append(tmp_path, samespan):
    path = saved(tmp_path, LINES.replace(b"\n", b"\nprivate words\n", 1))
    first = samespan("summary", path, "--json")
    assert (first.code, first.json["spans"]) == (0, 4)
    assert first.err.startswith(f"warning: {path}, line 2: skipped: not valid JSON")
    assert "private" not in first.err
    assert samespan("summary", path).err == first.err
    with path.open("ab") as file:
        file.write(b"oops\n")
    with closing(open_source([path])) as source:
        assert [message.split(": ")[0] for message in source.damaged()] == [
            f"{path}, line {n}" for n in (2, 6)
        ]
        assert len(source.trace(samples.TRACE_ID).spans) == 4


def test_many_files_of_other_kinds_are_counted(tmp_path):
    for number in range(30):
        (tmp_path / f"{number}.json").write_text('{"a": 1}')
    warnings = []
    with closing(open_source([tmp_path], warn=warnings.append)) as source:
        assert (len(warnings), warnings[-1], source.damaged()) == (
            21,
            "skipped 10 more files of other kinds",
            [],
        )


def test_check_does_not_pass_on_damaged_input(tmp_path, samespan):
    assert samespan("check", saved(tmp_path, LINES), "--max-error-rate", "1").code == 0
    assert samespan("check", saved(tmp_path, LINES + b"oops\n"), "--max-error-rate", "1").code != 0


def test_much_damage_is_counted():
    spans, _, damage = samples.read(LINES + b"?\n" * 2000 + LINES)
    assert (len(spans), len(damage)) == (8, MAX_FAULTS_NAMED + 1)
    assert damage[-1] == "t: skipped 1,990 more that are damaged"


def test_a_long_file_of_another_kind_is_refused_early():
    position = Position()
    with pytest.raises(UnreadableFileError) as refusal:
        list(TraceFile(io.BufferedReader(io.BytesIO(b'{"level": "info"}\n' * 50_000)), "t").pieces(position))
    assert refusal.value.foreign
    assert position.line < 2000


BAD = {
    "line 1: not valid JSON: invalid character": b"name,tokens\nchat,3\n",
    "line 3: not valid JSON": PRETTY.replace(b"    {", b"    ?", 1),
    "ends too early": PRETTY[:-40],
    "in no trace format": b'{"hello": [1]}',
    "is not a trace id": LINES.replace(samples.TRACE_ID.encode(), b"\\u001b[2J"),
    "startTimeUnixNano": LINES.replace(b'"startTimeUnixNano": "', b'"startTimeUnixNano": "-'),
    "UTF-16": LINES.decode().encode("utf-16"),
    "not UTF-8": PRETTY.replace(b"shop", b"sh\xfcp"),
    "compressed data is cut short": gzip.compress(PRETTY)[:-20],
    "not valid Parquet": b"PAR1\x15\x04",
    "is CSV": b'"id","name","type","traceId"\r\n',
    "CSV; export JSON": b"name,span_kind,start_time,context.trace_id\nchat,LLM,1,a\n",
    "JSON, but in no": b'{"timestamp": 1, "observations": [{"celsius": 3}]}',
    "is a zip archive": b"PK\x03\x04",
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
        totals = {key: value for key, value in expected.items() if isinstance(value, int)}
        assert {key: found[key] for key in totals} == totals, name


def test_a_line_that_is_finished_while_its_start_is_parsed_is_read_next_time(tmp_path, monkeypatch):
    first, second = (json.dumps(request(run(chat(0, 1)))).encode() + b"\n" for _ in range(2))
    (path := tmp_path / "t.jsonl").write_bytes(first + second[:100])
    position, parse = Position(), framing.parse_document

    def parse_beside_a_writer(text):
        if text == second[:100]:
            with path.open("ab") as file:
                file.write(second[100:])
        return parse(text)

    monkeypatch.setattr(framing, "parse_document", parse_beside_a_writer)
    counts = []
    for _ in range(2):
        with open_trace_file(path, "t") as reader:
            counts.append(sum(len(batch.spans) for _, batch in reader.pieces(position)))
    assert (counts, position.damage("t")) == ([1, 1], [])
