"""Brings the cache up to date with the files: it reads what was appended, and forgets what is gone."""

import gc
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from samespan_analysis.ingest.formats.files import ForeignFileError, Position, open_trace_file
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.model.source import Progress
from samespan_analysis.store.duckdb.database import Connection
from samespan_analysis.store.duckdb.row_writer import RowWriter
from samespan_analysis.store.files.locations import Found

_SAMPLE_BYTES = 65_536


@dataclass
class FileState:
    number: int
    size: int = 0
    modified_ns: int = 0
    position: Position = field(default_factory=Position)
    fingerprint: str = ""
    """Of the part that was read, to tell a file that grew from one that was replaced."""
    foreign: bool = False


@dataclass
class State:
    """What the cache holds."""

    attributes: bool = False
    files: dict[str, FileState] = field(default_factory=dict)

    def covers(self, found: dict[str, Found]) -> bool:
        return self.files.keys() == found.keys() and all(map(self.is_current, found, found.values()))

    def is_current(self, path: str, file: Found) -> bool:
        known = self.files.get(path)
        if known is None or (known.foreign and file.named):
            return False
        return (known.size, known.modified_ns) == (file.size, file.modified_ns)


def load_state(connection: Connection) -> State:
    # Through the standard library's JSON, which can hold a file name that is not valid text.
    return msgspec.convert(json.loads(connection.execute("FROM state").fetchall()[0][0]), State)


def follow(
    connection: Connection,
    folder: Path,
    state: State,
    found: dict[str, Found],
    prices: Prices,
    progress: Progress,
) -> None:
    """Changes the tables, and `state` with them."""
    intake = RowWriter(connection, folder, attributes=state.attributes)
    changed = {path: file for path, file in found.items() if not state.is_current(path, file)}
    number = max((known.number for known in state.files.values()), default=0)
    gone = [
        path
        for path, known in state.files.items()
        if path not in found or (path in changed and not _only_grew(path, known, found[path]))
    ]
    if gone:
        intake.forget([state.files.pop(path).number for path in gone])
    for path in changed:
        state.files.setdefault(path, FileState(number := number + 1))

    done, total = 0, sum(file.size - state.files[path].position.offset for path, file in changed.items())
    with _rare_collections():
        for path, file in changed.items():
            known = state.files[path]
            done -= known.position.offset
            for bytes_read in _read(Path(path), file, known, intake, prices):
                progress(min(done + bytes_read, total), total)
            done += file.size
        intake.finish()
    connection.execute("CREATE OR REPLACE TABLE state AS SELECT $json", {"json": json.dumps(asdict(state))})


def _read(path: Path, file: Found, known: FileState, intake: RowWriter, prices: Prices) -> Iterator[int]:
    try:
        with open_trace_file(path, file.label) as reader:
            for place, spans in reader.pieces(known.position):
                for span in spans:
                    if span.input_tokens is not None or span.output_tokens is not None:
                        span.cost = prices.cost(span)
                intake.add(spans, known.number, place)
                yield reader.bytes_read
        known.fingerprint = _fingerprint(path, known.position.offset)
    except FileNotFoundError:
        pass  # deleted meanwhile, which the next look at the files will show
    except ForeignFileError:
        if file.named:
            raise
        known.foreign = True
    known.size, known.modified_ns = file.size, file.modified_ns


def _only_grew(path: str, known: FileState, file: Found) -> bool:
    if known.foreign or not known.position.appendable or file.size <= known.size:
        return False
    try:
        return _fingerprint(Path(path), known.position.offset) == known.fingerprint
    except FileNotFoundError:
        return False


def _fingerprint(path: Path, end: int) -> str:
    size = min(end, _SAMPLE_BYTES)
    with path.open("rb") as file:
        start = file.read(size)
        file.seek(end - size)
        return hashlib.sha256(start + file.read(size)).hexdigest()


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Reading makes millions of objects and no cycles, so looking for cycles would only cost time."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
