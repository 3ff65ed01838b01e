"""Reads what is new in the files into the database, which records how far each file has been read."""

import gc
import json
import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from samespan_analysis.ingest.formats.decryption import NO_IDENTITIES, Identities
from samespan_analysis.ingest.formats.files import Position, UnreadableFileError, open_trace_file
from samespan_analysis.model.source import Progress
from samespan_analysis.store.duckdb.database import Connection
from samespan_analysis.store.duckdb.extra_rows import ExtraWriter
from samespan_analysis.store.duckdb.row_writer import RowWriter
from samespan_analysis.store.files.locations import FileStat, FoundFile

_MAX_FOREIGN_NAMED = 20


class FileChangedError(Exception):
    """A file that was read before cannot be read again."""


@dataclass
class FileState:
    number: int
    """What stands for the file in the rows."""
    stat: FileStat | None = None
    """Its stat when it was last read."""
    position: Position = field(default_factory=Position)
    skipped: str | None = None
    """Why none of it was read, as text to follow its name."""
    foreign: bool = False
    """Whether it was skipped for being sound data of another kind."""
    denied: bool = False
    """Whether it was skipped for lack of permission."""

    def damage(self, label: str) -> list[str]:
        if self.skipped:
            return [] if self.foreign else [label + self.skipped]
        return self.position.damage(label)


@dataclass
class State:
    """What the database holds."""

    extras: list[str] = field(default_factory=list)
    """The `EXTRAS` that are filled."""
    files: dict[str, FileState] = field(default_factory=dict)

    def lacks(self, extras: Collection[str]) -> list[str]:
        return sorted(name for name in extras if name not in self.extras)

    def covers(self, found: Mapping[str, FoundFile]) -> bool:
        return self.files.keys() == found.keys() and all(map(self.is_current, found, found.values()))

    def is_current(self, path: str, file: FoundFile) -> bool:
        known = self.files.get(path)
        if known is None or known.stat != file.stat or (known.skipped and file.named):
            return False
        return not (known.denied and _can_open(path))  # as after joining the file's group

    def unread_bytes(self, found: Mapping[str, FoundFile]) -> int:
        read = (known.stat.size for path in found if (known := self.files.get(path)) and known.stat)
        return sum(file.stat.size for file in found.values()) - sum(read)

    def cannot_resume(self, found: Mapping[str, FoundFile]) -> set[str]:
        """The changed files that must be read from their start even if they only grew, such as gzip files."""
        return {
            path
            for path, known in self.files.items()
            if path in found
            and not self.is_current(path, found[path])
            and (known.skipped or not known.position.appendable)
        }

    def damaged(self, found: Mapping[str, FoundFile]) -> list[str]:
        """A message for each damaged line and unreadable file."""
        return [message for known, label in self._labelled(found) for message in known.damage(label)]

    def warnings(self, found: Mapping[str, FoundFile]) -> list[str]:
        """The same, and one for each of the first files of other kinds."""
        foreign = [f"{label}{known.skipped}" for known, label in self._labelled(found) if known.foreign]
        if len(foreign) > _MAX_FOREIGN_NAMED + 1:
            foreign[_MAX_FOREIGN_NAMED:] = [
                f"skipped {len(foreign) - _MAX_FOREIGN_NAMED:,} more files of other kinds"
            ]
        return self.damaged(found) + foreign

    def _labelled(self, found: Mapping[str, FoundFile]) -> list[tuple[FileState, str]]:
        return [(self.files[path], file.label) for path, file in found.items() if path in self.files]


def load_state(connection: Connection) -> State:
    # The standard library's JSON can hold a file name that is not valid text.
    return msgspec.convert(json.loads(connection.execute("SELECT json FROM state").fetchall()[0][0]), State)


def load_revision(connection: Connection) -> object:
    """A value that changes whenever the rows do."""
    return connection.execute("SELECT revision FROM state").fetchall()[0][0]


def save_state(connection: Connection, state: State | None) -> None:
    """Commit the rows, under a new revision and with their state."""
    connection.execute(
        "CREATE OR REPLACE TABLE state AS SELECT $json AS json, $revision AS revision",
        {"json": json.dumps(state and asdict(state)), "revision": secrets.token_hex(8)},
    )
    connection.commit()


def read_new(
    rows: RowWriter,
    state: State,
    found: Mapping[str, FoundFile],
    progress: Progress,
    identities: Identities = NO_IDENTITIES,
) -> None:
    """Read new files and appended lines, and update `state`."""
    changed = {path: file for path, file in found.items() if not state.is_current(path, file)}
    number = max((known.number for known in state.files.values()), default=0)
    for path in changed:
        state.files.setdefault(path, FileState(number := number + 1))

    done, total = 0, sum(file.stat.size - state.files[path].position.offset for path, file in changed.items())
    with _rare_collections():
        for path, file in changed.items():
            known = state.files[path]
            done -= known.position.offset
            for bytes_read in _read(Path(path), file, known, rows, identities):
                progress(min(done + bytes_read, total), total)
            done += file.stat.size
        rows.finish()


def read_extras(
    rows: ExtraWriter, state: State, progress: Progress, identities: Identities = NO_IDENTITIES
) -> None:
    """Give `rows` the spans that have been read before."""
    files = {path: known for path, known in state.files.items() if not known.skipped}
    done, total = 0, sum(known.stat.size for known in files.values() if known.stat)
    with _rare_collections():
        for path, known in files.items():
            try:
                with open_trace_file(Path(path), path, identities) as reader:
                    for place, batch in reader.pieces(Position()):
                        if known.position.appendable and place >= known.position.offset:
                            break
                        rows.add(batch.spans, known.number)
                        progress(min(done + reader.bytes_read, total), total)
            except (FileNotFoundError, PermissionError, UnreadableFileError) as error:
                raise FileChangedError from error
            done += known.stat.size if known.stat else 0
        rows.finish()


def _read(
    path: Path, file: FoundFile, known: FileState, rows: RowWriter, identities: Identities
) -> Iterator[int]:
    try:
        with open_trace_file(path, file.label, identities) as reader:
            for place, batch in reader.pieces(known.position):
                rows.add(batch, known.number, place)
                yield reader.bytes_read
    except FileNotFoundError:
        pass  # deleted meanwhile, which the next look at the files will show
    except PermissionError as error:
        if file.named or error.filename != str(path):
            raise
        known.skipped, known.denied = f": skipped the file: {error.strerror}", True
    except UnreadableFileError as error:
        if file.named:
            raise
        known.skipped, known.foreign = f"{error.where}: skipped the file: {error.reason}", error.foreign
    known.stat = file.stat


def _can_open(path: str) -> bool:
    try:
        with Path(path).open("rb"):
            return True
    except OSError:
        return False


@contextmanager
def _rare_collections() -> Iterator[None]:
    """Reading makes millions of objects and no cycles, so looking for cycles would only cost time."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
