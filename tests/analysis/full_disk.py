"""The command on a disk that fills."""

import subprocess

import pytest

from tests.analysis.serving import COMMAND


def with_room(room, *arguments, **streams):
    """Run the command as on a disk where no file can grow past `room` bytes."""
    resource = pytest.importorskip("resource")
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        **{"stderr": subprocess.PIPE} | streams,
    )
