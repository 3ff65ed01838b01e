"""The files in tests/data/phoenix are what Phoenix 20.26 gave back for `samples.spans()`."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from samespan_analysis.ingest.formats.files import Position, open_trace_file
from samespan_analysis.store.opening import open_source
from tests.analysis.ingest.formats import samples

DATA = Path(__file__).parents[3] / "data" / "phoenix"


def listed(name):
    return json.loads((DATA / name).read_bytes())["data"]


@pytest.mark.parametrize("name", sorted(path.name for path in DATA.iterdir()))
def test_each_export_gives_the_attributes_that_phoenix_holds(name):
    with open_trace_file(DATA / name, name) as file:
        spans = [span for _, batch in file.pieces(Position()) for span in batch.spans]
    assert [span.attributes for span in spans] == [
        span["attributes"] | {"openinference.span.kind": span["span_kind"]} for span in listed("spans.json")
    ]
    _, _, used = samples.assert_is_the_run(spans, service=None)
    assert [event.name for event in used.events] == ["exception"]


def test_the_two_downloads_of_the_page():
    lines = "".join(json.dumps(span) + "\n" for span in listed("spans.json")).encode()
    otlp = {"resource_spans": [{"scope_spans": [{"spans": listed("spans-otlpv1.json")}]}]}
    for download in (lines, otlp):
        samples.assert_is_the_run(samples.read(download)[0], service=None)


def test_parquet_in_a_folder_beside_other_tables(tmp_path):
    shutil.copy(DATA / "frame.parquet", tmp_path / "spans [1].parquet")
    duckdb.execute("COPY (SELECT 1 AS price) TO $path", {"path": str(tmp_path / "spans 1.parquet")})
    with closing(open_source([tmp_path])) as source:
        assert (len(source.trace(samples.TRACE_ID).spans), source.damaged()) == (4, [])
