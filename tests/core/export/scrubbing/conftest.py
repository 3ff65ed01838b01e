import json

import pytest

import samespan
from tests.core.export.reading import spans_in


class Folder:
    """What a recording has written so far."""

    def __init__(self, directory):
        self.directory = directory
        self.recording = samespan.record(directory)

    @property
    def text(self):
        self.recording.flush()
        return "".join(path.read_text() for path in self.directory.iterdir())

    @property
    def spans(self):
        self.recording.flush()
        return [span for path in self.directory.iterdir() for span in spans_in(path)]

    def attributes(self, holder=None):
        """Those of a span or an event; by default, of the only span."""
        if holder is None:
            (holder,) = self.spans
        return {pair.key: _plain(pair.value) for pair in holder.attributes}

    def json(self, key):
        return json.loads(self.attributes()[key])


def _plain(value):
    kind = value.WhichOneof("value")
    return [*map(_plain, value.array_value.values)] if kind == "array_value" else getattr(value, kind)


@pytest.fixture
def folder(tmp_path, telemetry):
    folder = Folder(tmp_path / "traces")
    with folder.recording:
        yield folder
