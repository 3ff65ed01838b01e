"""The process that decodes requests and writes them, one at a time.

In the server's own process that work would take turns with the dashboard's for the interpreter.
"""

import gc
import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path

from samespan_analysis.ingest.formats.errors import FormatError, TooDeepError
from samespan_analysis.server.receiving.lines import encode_request
from samespan_analysis.server.receiving.protocol import Export, Reply, RequestTooLargeError, decode
from samespan_core.export.encrypted_files import trace_files
from samespan_core.export.encryption import Recipients
from samespan_core.export.files import DEFAULT_FILE_BYTES, TraceFiles

# A body within its limit can still hold tens of millions of empty values.
_MEMORY_BYTES = 2**30


class Writer:
    """For one thread at a time. The process is started again if it has died, and ends when this one does."""

    def __init__(self, directory: Path, recipients: Recipients | None) -> None:
        self._arguments = directory, recipients and recipients.keys
        self._start()

    def store(self, export: Export) -> Reply:
        """With status 200, the request is in a file."""
        try:
            if not self._process.is_alive():
                self.close()
                self._start()
            self._pipe.send(export[:-1])
            self._pipe.send_bytes(export.body)
            return Reply(*self._pipe.recv())
        except (OSError, EOFError):
            self.close()
            return Reply(503, "the process that writes the files has stopped; it is started again")

    def close(self) -> None:
        self._pipe.close()
        self._process.join(3)
        self._process.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        with other_end, _holding_ctrl_c():
            self._process = context.Process(target=_serve, args=(other_end, *self._arguments), daemon=True)
            self._process.start()
        self._pipe.recv()


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """A process that is started in the block inherits this, so Ctrl-C cannot break into its imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # its start lets the signal through again
    former = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, former)


def store(export: Export, files: TraceFiles) -> Reply:
    rejected: list[str] = []
    try:
        lines = encode_request(decode(export, rejected.append), files.line_bytes(), rejected.append)
        for group in files.groups(lines):
            files.append(group)
    except RequestTooLargeError as error:
        return Reply(413, str(error))
    except MemoryError:
        return Reply(413, "the body has too many values; lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE")
    except (FormatError, RecursionError) as error:
        return Reply(400, str(error if isinstance(error, FormatError) else TooDeepError()))
    except OSError as error:
        return Reply(503, f"cannot write the traces: {error.strerror}")
    if rejected:
        return Reply(200 if lines else 400, rejected[0], len(rejected))
    return Reply()


def _serve(pipe: Connection, directory: Path, keys: tuple[str, ...] | None) -> None:
    # These reach the whole group of processes. The server finishes its requests, and then closes the pipe.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # it is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
    gc.set_threshold(1_000_000)
    files = trace_files(directory, DEFAULT_FILE_BYTES, Recipients(keys) if keys else None)
    with suppress(EOFError, OSError):
        pipe.send("ready")
        while True:
            name, media_type, encoding = pipe.recv()
            pipe.send(store(Export(name, media_type, encoding, pipe.recv_bytes()), files))
