import os
import time

import pytest

from samespan_core.export.files import TraceFiles
from tests.analysis.builders import chat, run, write


def aged(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2, follow_symlinks=False)
    return path


@pytest.fixture
def old(tmp_path):
    """An old file that the recorder named, among files that must stay."""
    folder = tmp_path / "traces"
    TraceFiles(folder / "host", 10**6).append(b"\n")
    (ours,) = (folder / "host").iterdir()
    write(folder / "samespan-20200101T000000-7-aa.jsonl", run(chat(0, 1)))
    for name in ("collector.jsonl", "samespan-notes.jsonl", "../outside.jsonl"):
        aged(write(folder / name, run(chat(0, 1))), 40)
    (folder / "samespan-20200101T000000-8-bb.jsonl").symlink_to(tmp_path / "outside.jsonl")
    return aged(write(ours, run(chat(0, 1), session="forget-me")), 40)


def test_only_our_old_files_and_their_cached_rows_go(old, samespan, tmp_path, cache_dir):
    folder, before = tmp_path / "traces", set(tmp_path.rglob("*"))
    for source in (folder, old, folder / "collector.jsonl"):
        samespan("summary", source)
    assert samespan("prune", folder, "--older-than", "30d", "--json").json["files"] == [str(old)]
    assert set(tmp_path.rglob("*")) == before - {old}
    (kept,) = cache_dir.glob("*/*.duckdb")
    assert b"forget-me" not in kept.read_bytes()
    assert samespan("summary", folder, "--json").json["traces"] == 4


def test_a_dry_run_deletes_nothing(old, samespan, tmp_path):
    result = samespan("prune", tmp_path / "traces", "--older-than", "30d", "--dry-run")
    assert result.out.startswith(f"{old}\nWould delete 1 file")
    assert old.exists()


def test_an_age_needs_a_unit(old, samespan, tmp_path):
    assert samespan("prune", tmp_path / "traces", "--older-than", "30").code == 2
    assert old.exists()
