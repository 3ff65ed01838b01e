from contextlib import closing

import pytest

from samespan_analysis.ingest.formats.decryption import NO_IDENTITIES
from samespan_analysis.server import changes, retention
from samespan_analysis.server.backend import Backend
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import write
from tests.analysis.cli.test_prune import aged, ours, turn
from tests.support.keys import encrypt


def test_old_runs_leave_the_files_and_the_cache_each_hour(tmp_path, cache_dir, monkeypatch):
    clock, warnings = [0.0], []
    monkeypatch.setattr(retention.time, "monotonic", lambda: clock[0])
    write(ours(tmp_path), turn(40, "forget-me"), turn(1, "new"))
    backend = Backend([str(tmp_path)], "30d", None, NO_IDENTITIES, warnings.append)
    with closing(open_source([tmp_path])) as source:
        followed, totals = changes.Changes(source, warnings.append, followed=True), []
        for seconds in (0, 3599, 3600):
            clock[0] = seconds
            backend.keep_up(lambda: followed, pytest.fail)
            totals.append(source.runs().total)
            write(ours(tmp_path), turn(40, "forget-me"))
        assert (totals, followed.delay, warnings) == ([1, 2, 1], None, [])
        clock[0] += 20
        assert followed.delay == "20 s behind"
    (database,) = cache_dir.glob("*/*.duckdb")
    assert b"forget-me" not in database.read_bytes()


def test_with_no_secret_key_a_file_goes_by_its_last_write(tmp_path, key):
    old, new = (encrypt(write(ours(tmp_path, number), turn(40, "s")), key) for number in (1, 2))
    aged(old, 31)
    warnings = []
    Backend([str(tmp_path)], "30d", [key.public], NO_IDENTITIES, warnings.append).keep_up(
        pytest.fail, pytest.fail
    )
    assert (old.exists(), new.exists(), warnings) == (False, True, [])
