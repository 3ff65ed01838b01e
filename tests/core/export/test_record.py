"""`record()` on a provider that the program has set."""

import errno
import os
import re
import shutil
import threading

import pytest
from opentelemetry import trace

import samespan
from samespan_core.export import record
from samespan_core.export.files import TraceFiles
from tests.core.export.reading import names_by_file, names_in


def test_it_joins_the_programs_provider_until_closed(tmp_path, telemetry, emit):
    with record(tmp_path) as recording:
        emit("a")
        recording.flush()
        assert names_in(tmp_path) == ["a"]
        emit("b")
    emit("c")
    recording.close()
    recording.flush()
    assert names_by_file(tmp_path) == [["a", "b"]]
    assert [span.name for span in telemetry.spans] == ["a", "b", "c"]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
def test_the_file_is_named_for_its_process_and_only_its_owner_reads_it(tmp_path, emit):
    with record(tmp_path / "new" / "追踪 1"):
        emit("a")
    (path,) = (tmp_path / "new" / "追踪 1").iterdir()
    assert re.fullmatch(rf"samespan-20\d{{6}}T\d{{6}}-{os.getpid()}-[0-9a-f]{{8}}\.jsonl", path.name)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_spans_are_written_soon_and_on_another_thread_that_the_program_does_not_wait_for(
    tmp_path, emit, monkeypatch
):
    writing, released, append = threading.Event(), threading.Event(), TraceFiles.append

    def slow_append(files, line):
        writing.set()
        assert released.wait(30)
        append(files, line)

    monkeypatch.setattr(TraceFiles, "append", slow_append)
    with record(tmp_path):
        emit("a")
        assert writing.wait(30)
        emit("b")
        assert names_in(tmp_path) == []
        released.set()
    assert names_in(tmp_path) == ["a", "b"]


def test_files_rotate_by_size_and_lose_nothing(tmp_path, emit):
    names = [f"{number:03}" for number in range(200)]
    with record(tmp_path, max_file_bytes=4000):
        emit(*names)
    sizes = [path.stat().st_size for path in tmp_path.iterdir()]
    assert 5 < len(sizes) < 20
    assert max(sizes) <= 4000
    assert names_in(tmp_path) == names


def test_a_second_call_doubles_nothing_and_each_handle_counts(tmp_path, emit):
    with record(tmp_path):
        with record(f"{tmp_path}/../{tmp_path.name}/"), record(tmp_path / "other"):
            emit("a")
        emit("b")
    with record(tmp_path):
        emit("c")
    assert names_by_file(tmp_path) == [["a", "b"], ["c"]]
    assert names_in(tmp_path / "other") == ["a"]


def test_the_folder_survives_a_change_of_directory_and_being_deleted(tmp_path, emit, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with record() as recording:
        monkeypatch.chdir(tmp_path.parent)
        emit("a")
        recording.flush()
        shutil.rmtree(tmp_path / "traces")
        emit("b")
    assert names_in(tmp_path / "traces") == ["b"]


def test_it_samples(tmp_path, emit):
    with record(tmp_path, rate=0, agents={"boss": 1}):
        emit("fine")
        emit("failed", failed=True)
        emit("boss", attributes={"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "boss"})
        with record(tmp_path, rate=1):
            emit("all")
    assert names_in(tmp_path) == ["all", "boss", "failed"]


def test_a_full_disk_warns_once_and_recording_resumes(tmp_path, emit, monkeypatch, caplog):
    def full(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "mkdir", full)
        recording = record(tmp_path / "traces")
        emit("lost")
        recording.flush()
    emit("kept")
    recording.close()
    assert caplog.text.count("No space left on device") == 1
    assert names_in(tmp_path / "traces") == ["kept"]


def test_a_file_in_the_folders_place_is_an_error_at_once(tmp_path, emit):
    (tmp_path / "taken").touch()
    with pytest.raises(FileExistsError, match="taken"):
        record(tmp_path / "taken")


def test_a_provider_that_takes_no_processors_is_named(tmp_path):
    samespan.configure(tracer_provider=trace.NoOpTracerProvider())
    with pytest.raises(RuntimeError, match="cannot join a NoOpTracerProvider"):
        record(tmp_path)


@pytest.mark.parametrize(
    "options", [{"directory": ""}, {"directory": 3}, {"max_file_bytes": 0}, {"rate": 2}, {"agents": ["a"]}]
)
def test_a_bad_option_is_named_and_nothing_is_made(options, tmp_path):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        record(**{"directory": tmp_path / "traces", **options})
    assert not list(tmp_path.iterdir())
