import json

import pytest

from samespan_analysis.ingest.formats.documents import parse_document
from samespan_analysis.model.erasure import Subject, share_of
from tests.analysis.builders import agent, chat, key_values, logs_request, request, run, score, span, tool

ANN, BOB = {"user.id": "ann"}, {"user.id": "bob"}


def share(spans, *scores):
    """The names of the spans that stay, and of the scores that go."""
    batch = parse_document(json.dumps(request(spans) | logs_request(scores)).encode())
    found = share_of(Subject("user", "ann"), batch.spans, batch.scores)
    kept = sorted(one.name.split()[-1] for one in batch.spans if one.span_id not in found.span_ids)
    return kept, sorted({one.name for one in found.scores})


def turn(name, at, attrs=None):
    return agent(name, at, at + 9, chat(at, at + 5, model=f"{name}-call"), attrs=attrs)


@pytest.mark.parametrize(
    "root",
    [
        span("request", 0, 99, turn("a", 1, ANN), span("query", 20, 21)),
        span("request", 0, 99, turn("a", 1), turn("b", 20), attrs=ANN),
        agent("a", 0, 9, tool("t", 1, 2, attrs=ANN), attrs=BOB),
        span("request", 0, 99, span("login", 1, 2, attrs=ANN), span("query", 3, 4)),
    ],
    ids=["on the run", "on the request", "on one span of another's run", "with no run"],
)
def test_a_trace_with_nobody_else_in_it_goes_whole(root):
    spans = run(root)
    assert share(spans, score(spans, "late", 1, of=None)) == ([], ["late"])


def test_others_runs_in_the_trace_stay_with_what_leads_to_them():
    message = span("message", 0, 15, turn("ann", 1, ANN), span("query", 11, 12))
    spans = run(
        span("socket", 0, 99, message, turn("bob", 20, BOB), turn("nobody", 40), span("ping", 60, 61))
    )
    scores = [score(spans, "on her span", 1, of=3), score(spans, "on his span", 1, of=5)]
    scores += [score(spans, "in her time", 1, of=None, at=15), score(spans, "in his time", 1, of=None, at=35)]
    assert share(spans, *scores) == (
        ["bob", "bob-call", "nobody", "nobody-call", "ping", "socket"],
        ["in her time", "on her span"],
    )


def test_a_span_that_was_sent_again_with_the_id_goes():
    spans = run(chat(0, 1))
    assert share([*spans, spans[0] | {"attributes": key_values(ANN)}]) == ([], [])


def test_a_shared_span_with_the_id_goes_and_a_run_with_another_stays():
    spans = run(span("socket", 0, 99, turn("a", 1), turn("bob", 20, BOB), attrs=ANN))
    assert share(spans)[0] == ["bob", "bob-call"]
