"""Several commands on one cache, and a cache that cannot be written."""

import gzip
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from threading import Event

import pytest

from samespan_analysis.model.source import Filter
from samespan_analysis.store.duckdb import extra_rows
from samespan_analysis.store.duckdb.bulk import BulkTable
from samespan_analysis.store.files import cache
from samespan_analysis.store.files.cache import Cache
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, request, run, write
from tests.analysis.full_disk import with_room
from tests.analysis.serving import COMMAND


def one_run():
    return run(agent("a", 0, 9, chat(1, 8)))


@contextmanager
def unread_query(path):
    """A command whose output is far more than its pipe holds, as under a pager."""
    query = "SELECT (SELECT count(*) FROM runs) AS runs FROM range(30000)"
    with subprocess.Popen([*COMMAND, "sql", query, path, "--json"], stdout=subprocess.PIPE) as command:
        try:
            command.stdout.peek(1)
            yield command
        finally:
            command.kill()


@pytest.mark.parametrize(("change", "runs"), [("append", 3), ("delete", 1), ("attributes", 2)])
def test_a_command_under_a_pager_holds_up_no_other_and_keeps_its_answer(change, runs, tmp_path):
    first, _ = (write(tmp_path / name, one_run()) for name in ("a.jsonl", "b.jsonl"))
    with (
        closing(open_source([tmp_path])) as source,
        ThreadPoolExecutor() as thread,
        unread_query(tmp_path) as paged,
    ):
        if change == "append":
            write(first, one_run())
        elif change == "delete":
            first.unlink()

        def look():
            source.refresh()
            return source.runs(Filter(text="gpt" if change == "attributes" else None)).total

        assert thread.submit(look).result(timeout=30) == runs
        assert (json.loads(paged.stdout.read()), paged.wait()) == ([{"runs": 2}] * 30000, 0)


def test_an_open_source_answers_while_another_reads_the_files_for_attributes(tmp_path):
    path, reading, go_on = write(tmp_path / "t.jsonl", one_run()), Event(), Event()

    def pause(done, total):
        reading.set()
        go_on.wait(60)

    with closing(open_source([path])) as source, ThreadPoolExecutor() as threads:
        other = threads.submit(open_source, [path], attributes=True, progress=pause)
        try:
            assert reading.wait(30)
            write(tmp_path / "t.jsonl", one_run())
            meanwhile = threads.submit(lambda: (source.refresh(), source.totals().runs))
            assert meanwhile.result(timeout=30) == (False, 1)
        finally:
            go_on.set()
        other.result().close()
        assert (source.refresh(), source.totals().runs) == (True, 2)


def test_a_thread_that_is_reading_causes_no_rebuild(tmp_path, monkeypatch):
    with (
        closing(open_source([write(tmp_path / "t.jsonl", one_run())])) as source,
        ThreadPoolExecutor() as pool,
    ):
        monkeypatch.setattr(Cache, "_build", lambda *_: pytest.fail("a rebuild"))
        with source.sql("SELECT 1"):
            other = pool.submit(open_source, [tmp_path / "t.jsonl"], attributes=True)
            wait([other], timeout=0.3)
        with closing(other.result(timeout=30)) as opened:
            assert opened.totals().runs == 1


@pytest.mark.parametrize(("room", "cached"), [(10, False), (100_000, False), (2000, True)])
def test_a_full_disk_is_named_and_the_next_command_is_right(room, cached, tmp_path, samespan, cache_dir):
    path = write(tmp_path / "t.jsonl", one_run())
    if cached:
        samespan("summary", path)
    write(path, *(one_run() for _ in range(20)))
    done = with_room(room, "summary", path, "--json", stdout=subprocess.PIPE)
    (folder,) = cache_dir.iterdir()
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(f"samespan: cannot write the cache in {folder}: File too large; make room")
    assert samespan("summary", path, "--json").json["spans"] == 42


def test_standard_input_that_does_not_fit_is_named():
    done = with_room(100, "summary", "-", input=json.dumps(request(one_run())))
    assert (done.returncode, "cannot copy standard input" in done.stderr) == (2, True)


@pytest.mark.parametrize("change", ["none", "append", "delete", "delete while it is read"])
def test_attributes_that_are_added_later_are_those_of_a_first_read(change, tmp_path, monkeypatch):
    folder = tmp_path / "traces"
    folder.mkdir()
    first, _, last = (write(folder / f"{name}.jsonl", one_run(), one_run()) for name in "abz")
    (folder / "c.jsonl.gz").write_bytes(gzip.compress(json.dumps(request(one_run())).encode()))
    (folder / "d.json").write_text(json.dumps(request(one_run()), indent=1))
    (folder / "e.json").write_text('{"not": "traces"}')
    open_source([folder]).close()
    if change == "append":
        write(first, one_run())
    elif change == "delete":
        first.unlink()

    def rows(progress):
        with (
            closing(open_source([folder], attributes=True, progress=progress)) as source,
            source.sql("SELECT *, attributes, resource FROM spans ORDER BY trace_id, span_id") as found,
        ):
            return list(found.rows)

    added = rows(lambda *_: change == "delete while it is read" and last.unlink(missing_ok=True))
    monkeypatch.setenv("SAMESPAN_CACHE_DIR", str(tmp_path / "another"))
    assert added == rows(lambda *_: None)
    assert len(added) == {"none": 16, "append": 18}.get(change, 12)


def test_a_large_resource_counts_towards_what_is_inserted_at_once(tmp_path, monkeypatch):
    insert, counts = BulkTable.insert, []

    def counting(table, connection, rows, folder):
        counts.append(sum(len(row) > 1 for row in rows) if table.name == "span_labels" else 0)
        insert(table, connection, rows, folder)

    monkeypatch.setattr(BulkTable, "insert", counting)
    monkeypatch.setattr(extra_rows, "_BYTES_HELD", 100_000)
    path = write(tmp_path / "t.jsonl", [run(chat(0, 1))[0] for _ in range(8)], service="x" * 30_000)
    open_source([path], attributes=True).close()
    assert (sum(counts), max(counts)) == (8, 4)


def test_a_large_update_is_written_in_parts_and_a_run_may_span_them(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_IN_PLACE_BYTES", 0)
    monkeypatch.setattr(cache, "_PART_BYTES", 0)
    first, second = one_run(), one_run()
    write(tmp_path / "a.jsonl", first[1:])
    with closing(open_source([tmp_path], search=True)) as source:
        write(tmp_path / "a.jsonl", second[1:])
        write(tmp_path / "b.jsonl", first[:1])
        write(tmp_path / "c.jsonl", second[:1], one_run())
        assert source.refresh()
        assert [(one.status, one.spans) for one in source.all_runs()] == [("ok", 2)] * 3
