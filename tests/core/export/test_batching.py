"""The queue of `record()`: bursts, a stalled disk and the `OTEL_BSP_*` variables."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from samespan_core.export import batching, record
from samespan_core.export.files import TraceFiles
from tests.core.export.reading import names_in, parse, spans_of


class Disk:
    """Holds writes back until `works` is set."""

    def __init__(self):
        self.works, self.is_asked, self.has_written = (threading.Event() for _ in range(3))


@pytest.fixture
def disk(monkeypatch):
    disk, append = Disk(), TraceFiles.append

    def held_append(files, data):
        disk.is_asked.set()
        disk.works.wait()
        append(files, data)
        disk.has_written.set()

    monkeypatch.setattr(TraceFiles, "append", held_append)
    yield disk
    disk.works.set()


def dropped(caplog):
    return int(re.findall(r"(\d+) spans have been dropped", caplog.text)[-1])


def test_a_burst_that_outruns_the_writer_loses_and_doubles_nothing(tmp_path, emit, disk, monkeypatch, caplog):
    monkeypatch.setattr(batching, "MAX_UNENCODED_SPANS", 50)
    names = [f"{number:04}" for number in range(2000)]
    with record(tmp_path):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(emit, names))
        disk.works.set()
    assert names_in(tmp_path) == names
    assert not caplog.text


def test_a_flush_amid_a_burst_returns_with_the_callers_spans_written(tmp_path, emit, monkeypatch):
    monkeypatch.setattr(batching, "MAX_UNENCODED_SPANS", 5)

    def work(worker):
        for number in range(10):
            emit(*["filler"] * 20, name := f"{worker}-{number}-end")
            recording.flush()
            assert any(name in path.read_text() for path in tmp_path.iterdir())

    with record(tmp_path) as recording, ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))


def test_a_stalled_disk_holds_up_no_one_and_each_span_is_written_or_counted(
    tmp_path, emit, disk, monkeypatch, caplog
):
    monkeypatch.setattr(batching, "MAX_UNENCODED_SPANS", 50)
    monkeypatch.setattr(batching, "MAX_ENCODED_BYTES", 20_000)
    monkeypatch.setenv("OTEL_BSP_EXPORT_TIMEOUT", "200")
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "20")
    with record(tmp_path) as recording:
        emit("first")
        recording.flush()
        emit(*["more"] * 999)
        assert dropped(caplog) > 0
        disk.works.set()
        assert disk.has_written.wait(30)
        monkeypatch.setattr(batching.BatchWriter, "_is_stalled", lambda self: False)
    assert 100 < len(names_in(tmp_path)) < 300
    assert len(names_in(tmp_path)) + dropped(caplog) == 1000


def test_the_queue_size_is_the_most_spans_that_wait(tmp_path, emit, disk, monkeypatch, caplog):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "10")
    with record(tmp_path):
        emit("being written")
        assert disk.is_asked.wait(30)
        emit(*map(str, range(25)))
        disk.works.set()
    assert names_in(tmp_path) == [*map(str, range(10)), "being written"]
    assert dropped(caplog) == 15


def test_a_full_batch_is_written_without_waiting_for_the_delay(tmp_path, emit, disk, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "600000")
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "3")
    with record(tmp_path):
        emit("a", "b")
        assert not disk.is_asked.wait(1.2)
        emit("c")
        assert disk.is_asked.wait(30)
        emit(*"defgh")
        disk.works.set()
    (path,) = tmp_path.iterdir()
    assert [len(spans_of(parse(line))) for line in path.read_text().splitlines()] == [3, 3, 2]


def test_with_no_delay_a_span_is_written_as_it_ends(tmp_path, emit, disk, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "0")
    with record(tmp_path):
        emit("a")
        assert disk.is_asked.wait(30)
        disk.works.set()


@pytest.mark.parametrize(("value", "warnings"), [("", 0), ("0", 1), ("-5", 1), ("many", 1), ("1.5", 1)])
def test_a_value_that_is_not_allowed_is_ignored(tmp_path, emit, monkeypatch, caplog, value, warnings):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", value)
    with record(tmp_path):
        emit("a", "b")
    assert names_in(tmp_path) == ["a", "b"]
    assert caplog.text.count("OTEL_BSP_MAX_QUEUE_SIZE must be") == warnings
