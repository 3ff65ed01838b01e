"""Text that has left the trace files is in none of the cache's bytes, once a command has run."""

import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, run, write
from tests.analysis.serving import COMMAND

SECRET = "tangerine-4471"
WITH_CONTENT = "SELECT count(attributes) FROM spans"


def private_run():
    # DuckDB compresses short texts beyond recognition, but keeps a long one as it is.
    call = chat(1, 8, model=f"{SECRET}-model", input=SECRET * 1000)
    return run(agent(SECRET, 0, 9, call), session=SECRET)


def other_runs(count=3):
    return [run(agent("a", 0, 9, chat(1, 8, input="filler " * 9000))) for _ in range(count)]


def copies(folder):
    return [path for path in folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.fixture
def cached(tmp_path, samespan, cache_dir):
    """A file with a private run in its middle, beside another file, and both in the cache with content."""
    path = write(tmp_path / "traces" / "a.jsonl", *other_runs(), private_run(), *other_runs())
    write(path.with_name("b.jsonl"), *other_runs())
    assert samespan("sql", WITH_CONTENT, path.parent).code == 0
    assert any(copy.suffix == ".duckdb" for copy in copies(cache_dir))
    return path


def drop_the_line(path):
    path.write_text("".join(line for line in path.read_text().splitlines(True) if SECRET not in line))


def overwrite_the_text(path):
    path.write_text(path.read_text().replace(SECRET, "x" * len(SECRET)))


def overwrite_and_append(path):
    overwrite_the_text(path)
    write(path, *other_runs(1))


def overwrite_and_keep_the_time(path):
    status = path.stat()
    overwrite_the_text(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "runs"),
    [
        (Path.unlink, 3),
        (drop_the_line, 9),
        (overwrite_the_text, 10),
        (overwrite_and_append, 11),
        (overwrite_and_keep_the_time, 10),
    ],
)
@pytest.mark.parametrize("same_source", [True, False])
def test_after_any_change_and_any_command(change, runs, same_source, cached, samespan, cache_dir, tmp_path):
    change(cached)
    source = cached.parent if same_source else write(tmp_path / "elsewhere.jsonl", run(chat(0, 1)))
    assert samespan("summary", source).code == 0
    assert copies(cache_dir) == []
    assert samespan("summary", cached.parent, "--json").json["traces"] == runs


def test_after_a_command_on_the_folder_that_was_deleted(cached, samespan, cache_dir):
    shutil.rmtree(cached.parent)
    assert samespan("summary", cached.with_name("c.jsonl")).code == 2
    assert copies(cache_dir) == []


def test_after_a_command_that_another_file_stops(cached, samespan, cache_dir):
    cached.unlink()
    cached.with_name("c.jsonl").write_text("oops\n")
    assert samespan("summary", cached.parent, cached.with_name("c.jsonl")).code == 2
    assert copies(cache_dir) == []


def test_a_source_that_stays_open_clears_the_other_caches_too(cached, samespan, cache_dir):
    samespan("sql", WITH_CONTENT, cached)
    with closing(open_source([cached.parent])) as source:
        drop_the_line(cached)
        assert source.refresh()
        assert copies(cache_dir) == []


def test_a_span_that_stays_forgets_the_agent_that_its_deleted_parent_named(tmp_path, samespan, cache_dir):
    parent, child = run(agent(SECRET, 0, 9, chat(1, 8)))
    gone, _ = write(tmp_path / "a.jsonl", [parent]), write(tmp_path / "b.jsonl", [child])
    query = "SELECT agent FROM spans WHERE kind = 'model'"
    assert samespan("sql", query, tmp_path, "--json").json == [{"agent": SECRET}]
    gone.unlink()
    assert samespan("sql", query, tmp_path, "--json").json == [{"agent": None}]
    assert copies(cache_dir) == []


@pytest.mark.parametrize("left", ["rows.jsonl", "spans.duckdb.wal", "spill-7/block"])
def test_what_a_killed_command_left_in_the_cache(left, cached, samespan, cache_dir):
    (folder,) = cache_dir.iterdir()
    (folder / left).parent.mkdir(exist_ok=True)
    (folder / left).write_text(SECRET)
    cached.unlink()
    assert samespan("summary", cached.parent, "--json").json["traces"] == 3
    assert copies(cache_dir) == []


def test_the_cache_of_an_earlier_release_goes_and_other_files_stay(tmp_path, samespan, cache_dir):
    for folder in (f"cache-{'0' * 24}", "notes"):
        (cache_dir / folder).mkdir(parents=True)
        (cache_dir / folder / "spans.duckdb").write_text(SECRET)
    samespan("summary", write(tmp_path / "t.jsonl", run(chat(0, 1))))
    assert copies(cache_dir) == [cache_dir / "notes" / "spans.duckdb"]


def test_a_cache_whose_files_only_grew_stays(cached, samespan, cache_dir, tmp_path):
    before = copies(cache_dir)
    write(cached, *other_runs(1))
    samespan("summary", write(tmp_path / "elsewhere.jsonl", run(chat(0, 1))))
    assert copies(cache_dir) == before


def test_a_cache_from_another_locale_stops_no_command(samespan, tmp_path):
    for name in ("é.jsonl", "t.jsonl"):
        assert samespan("summary", write(tmp_path / name, run(chat(0, 1)))).code == 0
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = subprocess.run(
        [*COMMAND, "summary", tmp_path / "t.jsonl"], capture_output=True, env=os.environ | ascii_only
    )
    assert (result.returncode, result.stderr) == (0, b"")
