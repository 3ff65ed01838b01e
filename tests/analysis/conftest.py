import json
import time
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from tests.analysis.runs import write_shop
from tests.analysis.serving import serving


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """Every test gets a cache of its own, away from the user's."""
    folder = tmp_path_factory.mktemp("cache") / "samespan"
    monkeypatch.setenv("SAMESPAN_CACHE_DIR", str(folder))
    monkeypatch.delenv("SAMESPAN_PRICES", raising=False)
    return folder


@pytest.fixture(autouse=True)
def usual_width(monkeypatch):
    """Parallel workers inherit a width that readline has set, and tables would wrap at it."""
    monkeypatch.delenv("COLUMNS", raising=False)


@pytest.fixture(autouse=True)
def local_zone():
    """The local zone is UTC, until a test calls this with another."""

    def change(name):
        patch.setenv("TZ", name)
        time.tzset()

    with pytest.MonkeyPatch.context() as patch:
        change("UTC")
        yield change
    time.tzset()


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def samespan(capsys):
    """Runs the command in this process: `samespan("summary", path, "--json").json`."""
    from samespan_analysis.cli.app import run

    def command(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return command


@pytest.fixture
def shop(tmp_path):
    return write_shop(tmp_path / "traces")


@pytest.fixture
def serve(cache_dir):
    """Starts `samespan serve` with these arguments, until the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(serving(cache_dir, *arguments))
