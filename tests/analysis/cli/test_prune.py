import json
import os
import re
import subprocess
import sys
import threading
import time

import pytest

from samespan_analysis.store.removal import rewriting
from samespan_core.export.files import TraceFiles
from samespan_core.export.otlp_json import Line
from tests.analysis.builders import (
    T0,
    agent,
    chat,
    logs_request,
    request,
    run,
    score,
    span,
    write,
    write_scores,
)
from tests.support.keys import encrypt

DAY_MS = 86_400_000


def days_ago(days):
    """The `at` of a run that started then."""
    return (time.time_ns() - T0) // 10**6 - days * DAY_MS


def turn(days, session):
    return run(agent("a", 0, 9, chat(1, 8)), at=days_ago(days), session=session)


def ours(folder, number=1):
    return folder / f"samespan-20200101T000000-7-{number:08x}.jsonl"


def aged(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2, follow_symlinks=False)
    return path


@pytest.fixture
def prune(samespan, tmp_path):
    return lambda *options: samespan("prune", tmp_path / "traces", "--older-than", "30d", *options)


@pytest.fixture
def old(tmp_path):
    """An old file that the recorder named, among files that must stay."""
    folder = tmp_path / "traces"
    TraceFiles(folder / "host", 10**6).append([Line(b"\n", 0)])
    (recorded,) = (folder / "host").iterdir()
    write(ours(folder), turn(1, "new"))
    for name in ("collector.jsonl", "samespan-notes.jsonl", "../outside.jsonl"):
        aged(write(folder / name, turn(40, "other")), 40)
    ours(folder, 2).symlink_to(tmp_path / "outside.jsonl")
    return aged(write(recorded, turn(40, "forget-me")), 40)


def test_only_our_old_files_and_their_cached_rows_go(old, samespan, prune, tmp_path, cache_dir):
    folder, before = tmp_path / "traces", set(tmp_path.rglob("*"))
    for source in (folder, old, folder / "collector.jsonl"):
        samespan("summary", source)
    size = old.stat().st_size
    assert prune("--json").json == {
        "dry_run": False,
        "files": [str(old)],
        "trimmed": [],
        "runs": 1,
        "scores": 0,
        "bytes": size,
        "errors": [],
    }
    assert set(tmp_path.rglob("*")) == before - {old}
    (kept,) = cache_dir.glob("*/*.duckdb")
    assert b"forget-me" not in kept.read_bytes()
    assert samespan("summary", folder, "--json").json["traces"] == 4


def test_a_dry_run_changes_nothing(old, prune, tmp_path):
    mixed = write(ours(tmp_path / "traces"), turn(40, "old"))
    before = mixed.read_bytes()
    assert prune("--dry-run").out.startswith(
        f"{old}\n{mixed} (in part)\nWould delete 1 file and trim 1 (2 runs, "
    )
    assert (old.exists(), mixed.read_bytes()) == (True, before)


def test_an_age_needs_a_unit(old, samespan, tmp_path):
    assert samespan("prune", tmp_path / "traces", "--older-than", "30").code == 2
    assert old.exists()


def test_old_runs_leave_a_recent_file_and_the_rest_stays_as_it_was(prune, tmp_path):
    kept, shares_a_line = turn(2, "杭州"), turn(1, "new")
    path = write(ours(tmp_path / "traces"), turn(40, "old"), kept, turn(31, "old") + shares_a_line)
    second = path.read_bytes().splitlines()[1]
    path.chmod(0o640)
    before = aged(path, 1).stat()

    found = prune("--json").json
    assert (found["files"], found["trimmed"], found["runs"]) == ([], [str(path)], 2)
    lines, after = path.read_bytes().splitlines(), path.stat()
    assert (lines[0], list(map(json.loads, lines))) == (second, [request(kept), request(shares_a_line)])
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert (found["bytes"], list(path.parent.iterdir())) == (before.st_size - after.st_size, [path])
    assert prune("--json").json["trimmed"] == []


def test_a_run_with_a_recent_span_in_any_file_stays_whole(prune, samespan, tmp_path):
    parent, child = run(agent("a", 0, 20 * DAY_MS, chat(0, 1)), at=days_ago(40))
    aged(write(ours(tmp_path / "traces", 1), turn(40, "old"), [child]), 39)
    write(ours(tmp_path / "traces", 2), [parent])
    assert prune("--json").json["runs"] == 1
    found = samespan("summary", tmp_path / "traces", "--json").json
    assert (found["traces"], found["spans"]) == (1, 2)


@pytest.mark.parametrize(("days", "kept"), [(1, b'{"cut\n{"half'), (40, None)])
def test_a_damaged_line_is_as_old_as_its_file(days, kept, prune, tmp_path):
    path = write(ours(tmp_path / "traces"), turn(40, "old"))
    path.write_bytes(path.read_bytes() + b'{"cut\n{"half')
    aged(path, days)
    result = prune()
    assert (path.read_bytes() if path.exists() else None) == kept
    assert ("line 2: kept 1 damaged line" in result.err) is bool(kept)


def test_a_file_saved_on_windows_is_pruned_alike(prune, tmp_path):
    kept = turn(1, "new")
    path = write(ours(tmp_path / "traces"), turn(40, "old") + kept, turn(40, "old"))
    path.write_text(path.read_text() + "\n", encoding="utf-8-sig", newline="\r\n")
    assert prune().err == ""
    assert json.loads(path.read_bytes()) == request(kept)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs to change a file's owner")
def test_a_file_keeps_its_owner(prune, tmp_path):
    path = write(ours(tmp_path / "traces"), turn(40, "old"), turn(1, "new"))
    os.chown(path, 4321, 4322)
    assert prune("--json").json["runs"] == 1
    assert (path.stat().st_uid, path.stat().st_gid) == (4321, 4322)


WRITER = """
import sys, time
from pathlib import Path
from samespan_core.export.files import TraceFiles
from samespan_core.export.otlp_json import Line

files, old, new = TraceFiles(Path(sys.argv[1]), 10**9), sys.argv[2].encode(), sys.argv[3].encode()
for number in range(3000):
    files.append([Line(old + b"\\n", 1), Line(new.replace(b"SPAN", b"%016x" % number) + b"\\n", 1)])
    time.sleep(0.0003)
"""


def test_a_running_writer_loses_no_span(prune, tmp_path):
    folder = tmp_path / "traces"
    folder.mkdir()
    old, new = (
        json.dumps(request(run(chat(0, 1, span_id=name), at=days_ago(days))))
        for name, days in (("0" * 16, 40), ("SPAN", 0))
    )
    trims = 0
    with subprocess.Popen([sys.executable, "-c", WRITER, folder, old, new]) as writer:
        while writer.poll() is None:
            trims += len(prune("--json").json["trimmed"])
    assert (writer.returncode, prune().code, trims > 1) == (0, 0, True)
    ids = [found for path in folder.iterdir() for found in re.findall(r'"spanId": "(\w+)"', path.read_text())]
    assert sorted(ids) == [f"{number:016x}" for number in range(3000)]


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be renamed there")
@pytest.mark.parametrize("locks", [True, False], ids=["this release", "earlier release"])
@pytest.mark.parametrize("leases", [True, False], ids=["leases", "no leases"])
def test_a_line_that_is_under_way_is_waited_for(locks, leases, prune, tmp_path, monkeypatch):
    import fcntl

    if not leases:
        monkeypatch.setattr(rewriting, "_is_open_for_writing", lambda descriptor: None)
    if locks or (leases and sys.platform == "linux"):
        monkeypatch.setattr(rewriting, "_GRACE_SECONDS", 0)
    path, line = write(ours(tmp_path / "traces"), turn(40, "old")), json.dumps(request(turn(0, "new"))) + "\n"

    def finish_late(file):
        while path.exists():
            time.sleep(0.01)
        time.sleep(0.2)
        with file:
            file.write(line)

    file = path.open("a")
    if locks:
        fcntl.flock(file, fcntl.LOCK_EX)
    writer = threading.Thread(target=finish_late, args=[file])
    writer.start()
    assert prune().code == 0
    writer.join()
    assert path.read_text() == line


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open")
def test_a_file_that_stays_open_is_left_alone_and_named(prune, tmp_path, monkeypatch):
    monkeypatch.setattr(rewriting, "WAIT_SECONDS", 0.05)
    busy, other = (write(ours(tmp_path / "traces", number), turn(40, "old")) for number in (1, 2))
    with busy.open("a"):
        result = prune()
    assert (result.code, busy.exists(), other.exists()) == (2, True, False)
    assert f"{busy}: left as it was" in result.err


def test_a_score_goes_with_its_run_and_stays_otherwise(prune, tmp_path):
    folder = tmp_path / "traces"
    old, in_old_file, new, elsewhere = turn(40, "a"), turn(40, "b"), turn(1, "c"), turn(40, "d")
    aged(write(ours(folder, 1), in_old_file), 39)
    write(ours(folder, 2), old, new)
    kept = [
        score(new, "right", 1.0, at=days_ago(50)),
        score(elsewhere, "of a run in no file", 1.0, at=days_ago(1)),
    ]
    late = [score(spans, "right", 0.0, at=days_ago(1), explanation="forget") for spans in (old, in_old_file)]
    write_scores(ours(folder, 2), *late)
    mixed = write_scores(ours(folder, 3), late[0], *kept, score(turn(40, "e"), "old", 1.0, at=days_ago(40)))

    assert "(2 runs, 3 scores, " in prune().out
    assert json.loads(mixed.read_bytes()) == logs_request(kept)
    assert json.loads(ours(folder, 2).read_bytes()) == request(new)


def test_runs_are_counted_and_not_traces(prune, tmp_path):
    socket = span("WS /chat", 0, 99, *(agent("a", at, at + 9, chat(at, at + 5)) for at in (0, 20, 40)))
    probe = run(span("GET /health", 0, 1), at=days_ago(40), framework=None)
    write(ours(tmp_path / "traces"), run(socket, at=days_ago(40)), probe)
    found = prune("--json").json
    assert (found["runs"], len(found["files"])) == (3, 1)


@pytest.mark.parametrize("closed_on_day", [1, 39, None])
def test_old_turns_leave_a_trace_that_goes_on(closed_on_day, prune, samespan, tmp_path):
    turns = [
        agent(name, start * DAY_MS, end * DAY_MS + 9, chat(start * DAY_MS, start * DAY_MS + 5, input=name))
        for name, start, end in (("forget", 0, 0), ("long", 1, 20), ("new", 38, 38))
    ]
    spans = run(span("WS /chat", 0, (closed_on_day or 0) * DAY_MS, *turns), at=(at := days_ago(40)))
    written = spans if closed_on_day else spans[1:]
    write(ours(tmp_path / "traces", 1), written[-1:], written[:-1])
    write_scores(
        ours(tmp_path / "traces", 2),
        score(spans, "forget", 0, of=2, at=days_ago(0)),
        score(spans, "forget", 0, of=None, at=at + 100),
        score(spans, "right", 1, of=None, at=days_ago(1)),
    )
    found = prune("--json").json
    assert (found["runs"], found["scores"]) == (1, 2)
    assert not any("forget" in path.read_text() for path in (tmp_path / "traces").iterdir())
    left = samespan("summary", tmp_path / "traces", "--json").json
    assert (left["succeeded"], left["spans"], len(left["scores"])) == (2, len(written) - 2, 1)


def test_encrypted_files_are_pruned_alike(prune, tmp_path, key, other_key):
    kept, both = turn(1, "new"), [key, other_key]
    mixed = encrypt(write(ours(tmp_path / "traces", 1), turn(40, "old"), kept), *both, listed=both)
    old = encrypt(write(ours(tmp_path / "traces", 2), turn(40, "old")), *both, listed=both)
    assert prune("--identity", key.file, "--json").json["runs"] == 2
    assert (json.loads(other_key.decrypt(mixed).splitlines()[1]), old.exists()) == (request(kept), False)
