import pytest

from tests.analysis.builders import trace_of
from tests.analysis.ingest.conventions.written import CASES
from tests.analysis.store.answers import approx


@pytest.mark.parametrize("title", CASES)
def test_a_span_gets_its_fields(title):
    request, expected = CASES[title]
    (group,) = request["resourceSpans"][0]["scopeSpans"]
    (span,) = trace_of(group["spans"], scope=group["scope"]["name"]).spans
    assert {name: getattr(span, name) for name in expected} == approx(expected)
