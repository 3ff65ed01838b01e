from contextlib import closing

import clickhouse_connect
import pytest

from samespan_analysis.store.clickhouse import fields
from samespan_analysis.store.clickhouse.attributes import HAS_OTHER_NAMES
from samespan_analysis.store.clickhouse.connection import Connection
from samespan_analysis.store.sql.expressions import SPAN_STATUS
from tests.analysis.ingest.conventions.written import CASES
from tests.analysis.store.answers import approx
from tests.analysis.store.clickhouse import collector

pytest.importorskip("chdb")

NAMES = sorted({name for _, expected in CASES.values() for name in expected})


@pytest.fixture(scope="module", params=[False, True], ids=["maps", "json"])
def rows(request):
    with closing(clickhouse_connect.get_client(interface="chdb")) as client:
        collector.create_table(client, "written", as_json=request.param)
        collector.export(client, [written for written, _ in CASES.values()], "written")
        parts = fields.select(HAS_OTHER_NAMES), fields.select(f"NOT {HAS_OTHER_NAMES}", other_names=False)
        columns = ", ".join(SPAN_STATUS if name == "status" else name for name in NAMES)
        queries = [f"SELECT span_id, {columns} FROM ({part})" for part in parts]
        found = [row for sql in queries for row in Connection(client, "written").query(sql, fields.PATTERNS)]
    return {span_id: dict(zip(NAMES, values, strict=True)) for span_id, *values in found}


@pytest.mark.parametrize("title", CASES)
def test_a_row_gets_the_fields_that_the_span_does(rows, title):
    request, expected = CASES[title]
    row = rows[request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["spanId"]]
    assert {name: row[name] for name in expected} == approx(expected)
