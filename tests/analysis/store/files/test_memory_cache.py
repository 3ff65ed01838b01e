"""Encrypted files give the answers of plain ones, and nothing of them reaches the disk."""

import json
import random
import sys
import tempfile
from contextlib import closing

import pytest

from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.model.source import Filter
from samespan_analysis.store.files import spool
from samespan_analysis.store.opening import open_source
from samespan_analysis.store.sql import spooled_rows
from tests.analysis import runs
from tests.analysis.builders import logs_request, write
from tests.analysis.random_runs import random_requests, random_scores
from tests.analysis.store.answers import approx, exact
from tests.support.keys import encrypt


def opened(location, *keys):
    return closing(open_source([location], identities=Identities(key.file for key in keys)))


def answers(source):
    with_scores = [(trace.run, len(trace.spans), len(trace.scores)) for trace in source.traces()]
    return [
        list(source.all_runs()),
        with_scores,
        source.runs(Filter(text="e")).total,
        source.attribute_names(),
    ]


def test_it_answers_as_for_plain_files_while_files_come_change_and_go(tmp_path, key):
    requests, chance = random_requests(3, 40), random.Random(3)
    lines = [logs_request(random_scores(3, requests))]
    for request in requests:
        (resource, *_) = request["resourceSpans"]
        (scope, *_) = resource["scopeSpans"]
        lines += [
            {"resourceSpans": [resource | {"scopeSpans": [scope | {"spans": scope["spans"][start::2]}]}]}
            for start in (0, 1)
        ]
    plain, secret = tmp_path / "plain", tmp_path / "secret"

    def put(number):
        text = "".join(f"{json.dumps(line)}\n" for line in chance.sample(lines, 40))
        for folder in (plain, secret):
            folder.mkdir(exist_ok=True)
            (folder / f"{number}.jsonl").write_text(text)
        encrypt(secret / f"{number}.jsonl", key)

    def remove(number):
        (plain / f"{number}.jsonl").unlink()
        (secret / f"{number}.jsonl.age").unlink()

    put(0)
    with opened(secret, key) as source, opened(plain) as expected:
        for change, number in ((put, 1), (put, 0), (remove, 1)):
            change(number)
            assert source.refresh() and expected.refresh()
            assert exact(answers(source)) == approx(answers(expected))
        assert source.runs().total > 10


def test_no_file_is_written(shop, key, samespan, cache_dir, monkeypatch):
    for path in list(shop.iterdir()):
        encrypt(path, key)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(spooled_rows, "_MEMORY_BYTES", 1)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: pytest.fail("a temporary file"))
    written, watching = [], [True]
    sys.addaudithook(
        lambda event, given: watching and event == "open" and given[2] & 3 and written.append(str(given[0]))
    )
    try:
        found = samespan("runs", shop, "--identity", key.file, "--search", runs.SECRET, "--json").json
        assert samespan("diagnose", shop, "--identity", key.file).code == 0
        query = "SELECT current_setting('temp_directory') AS spill, count(attributes) > 0 AS any FROM spans"
        (row,) = samespan("sql", query, shop, "--identity", key.file, "--json").json
    finally:
        watching.clear()
    assert ([run["trace_id"] for run in found], row) == ([runs.PRIVATE_ID], {"spill": "", "any": True})
    assert [name for name in written if "__pycache__" not in name and not name.endswith("lock")] == []
    assert [path for path in cache_dir.rglob("*") if path.is_file() and path.stat().st_size] == []


@pytest.mark.parametrize("name", ["b.jsonl.age", "b.jsonl"])
def test_a_plain_folder_may_gain_an_encrypted_file(name, tmp_path, key, cache_dir):
    write(tmp_path / "a.jsonl", runs.plain(1))
    with opened(tmp_path, key) as source:
        assert list(cache_dir.glob("*/*.duckdb"))
        encrypt(write(tmp_path / "b.jsonl", runs.private()), key).rename(tmp_path / name)
        write(tmp_path / "a.jsonl", runs.plain(2))
        assert source.refresh()
        assert (source.runs().total, source.runs(Filter(text=runs.SECRET)).total) == (3, 1)
    stored = b"".join(path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())
    assert runs.PRIVATE_ID.encode() not in stored


def test_a_file_of_another_key_changes_nothing_until_it_is_gone(tmp_path, key, other_key):
    encrypt(write(tmp_path / "a.jsonl", runs.plain(1)), key)
    with opened(tmp_path, key) as source:
        encrypt(write(tmp_path / "b.jsonl", runs.plain(2)), key)
        foreign = encrypt(write(tmp_path / "c.jsonl", runs.plain(3)), other_key)
        with pytest.raises(UserError, match="another key"):
            source.refresh()
        assert source.runs().total == 1
        foreign.unlink()
        assert (source.refresh(), source.runs().total) == (True, 2)


def test_a_merge_during_a_later_read_loses_nothing(tmp_path, key):
    encrypt(write(tmp_path / "a.jsonl", runs.plain(1)), key)
    merges = []

    def merge_once_the_first_is_read(done, total):
        if merges:
            merges.pop().replace(tmp_path / "a.jsonl.age")
            (tmp_path / "b.jsonl.age").unlink()

    keys = Identities([key.file])
    with closing(open_source([tmp_path], identities=keys, progress=merge_once_the_first_is_read)) as source:
        encrypt(write(tmp_path / "b.jsonl", runs.private()), key)
        merges.append(encrypt(write(tmp_path / ".draft", runs.plain(1) + runs.private()), key))
        assert (source.runs(Filter(text=runs.SECRET)).total, source.runs().total) == (1, 2)


@pytest.mark.parametrize("later", [False, True])
def test_the_cache_goes_when_a_plain_file_is_encrypted_meanwhile(later, tmp_path, key, cache_dir):
    plain = write(tmp_path / "a.jsonl", runs.plain(1))
    with opened(tmp_path, key) as source:
        if later:
            encrypt(write(tmp_path / "b.jsonl", runs.plain(1)), key)
            source.refresh()
        encrypt(plain, key)
        source.refresh()
        assert (source.runs().total, list(cache_dir.glob("*/*.duckdb"))) == (1 + later, [])
