"""A report filters and orders its runs in JavaScript. The dashboard asks the store. Both must agree."""

import itertools
import json
import re
from contextlib import closing
from importlib.resources import files
from urllib.parse import urlencode

import pytest
from starlette.datastructures import QueryParams

from samespan_analysis.model.source import EVERYTHING, Filter, RunPage
from samespan_analysis.present.pages.overview import PAGE_SIZE
from samespan_analysis.server.page_filters import narrowed
from samespan_analysis.store.figures_only import FiguresOnly, NotAllowedError
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, run, score, span, tool, write, write_scores
from tests.analysis.random_runs import random_requests

ORDERS = ("session", "newest", "oldest", "slowest", "failures")
QUESTIONS = [
    *({"status": status} for status in ("ok", "failed", "limit", "cancelled", "incomplete")),
    *({"service": name} for name in ("shop", "mail", "second")),
    *(
        {"search": text}
        for text in ("éCRIV", " gpt-4o ", "429", "会话", "second", "%s", "limit", "ab", "e + c", " + ")
    ),
    *(
        {"score": test}
        for test in ("good<1", "good >= .5", "good!=0", "good==TRUE", "tone=rude", "tone!=rude")
    ),
    {"session": "s1"},
    {"agent": "planner", "framework": "langchain"},
    {"framework": "crewai", "status": "ok", "search": "mail"},
]
FOUND = [
    *(
        {"search": text}
        for text in ('SAID "refund now"', "C:\\temp", "two  lines", "οδος", "退款", "disk is full")
    ),
    *({"search": text} for text in ("DANA", "older style", "4711")),
    *({"user": name} for name in ("dana", "lee")),
    *(
        {"attribute": [pair]}
        for pair in ("tenant=acme", "tenant=a=b", "tenant=shared", "tenant=own", "retries=3")
    ),
    *({"attribute": [pair]} for pair in ("beta=true", "service.name=second", "gen_ai.tool.call.result=退款")),
    {"attribute": ["tenant=acme", "retries=3"], "user": "dana", "search": "refund"},
    {"since": "2026-05-28 20:26:45 +00:00", "until": "2026-05-29T04:26:46+08:00"},
]
NOT_FOUND = [
    *({"search": text} for text in ("role", "parts", "order_number", "acme", "now two")),
    {"user": "Dana"},
    *({"attribute": pairs} for pairs in (["tenant=ACME"], ["tenant=acme", "tenant=own"], ["__proto__=x"])),
]


def write_conversations(path):
    paying = tool("pay", 5, 8, arguments={"order_number": 4711, "to": "C:\\temp"}, result="退款")
    asking = chat(1, 4, input='I said "refund now"', output="two\nlines ΟΔΟΣ")
    labels = {"user.id": "dana", "tenant": "acme", "retries": 3, "beta": True}
    write(path, run(agent("clerk", 0, 9, asking, paying), at=5000, attrs=labels))
    failing = agent("clerk", 0, 9, error="OSError", message="The disk is full", attrs={"tenant": "a=b"})
    write(path, run(failing, at=6000))
    older = chat(0, 9, attrs={"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Older style"})
    write(path, run(older), scope="other")
    turns = agent("first", 1, 4), agent("next", 5, 8, attrs={"tenant": "own"})
    write(path, run(span("GET /ws", 0, 9, *turns, attrs={"tenant": "shared", "user.id": "lee"})))


@pytest.mark.parametrize("role", ["content", "figures"])
def test_a_report_lists_the_same_runs_as_the_store(browser, samespan, tmp_path, role):
    path = tmp_path / "t.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in random_requests(seed=9, count=60)))
    verdicts = itertools.cycle([(0.0, "rude"), (0.5, "kind"), (1.0, "kind")])
    # Ties in every order, in sessions that sort differently by language, by UTF-16 unit and by code point.
    for session in ("B", "a", "é", "\uff5e", "\U0001f600", None, None):
        parent, child = run(agent("twin", 0, 9, chat(1, 8)), session=session)
        write(path, [parent])
        write(path, [child], service="second")
        value, label = next(verdicts)
        write_scores(path, score([parent], "good", value), score([parent], "tone", label))
    write_conversations(path)
    report = tmp_path / "report-list.html"
    flags = [] if role == "content" else ["--no-content", "--allow-attribute", "tenant"]
    assert samespan("report", path, "-o", report, *flags).code == 0
    data = "".join(re.findall(r'<script type="application/json".*?</script>', report.read_text("utf-8")))
    scripts = files("samespan_analysis.present.pages") / "static" / "js"

    with browser.new_context() as context, closing(open_source([path])) as whole:
        source = whole if role == "content" else FiguresOnly(whole, ["tenant"])
        page = context.new_page()
        page.set_content(data)
        for name in ("data-report", "report-queries", "report-suggestions", "times"):
            page.add_script_tag(content=(scripts / f"{name}.js").read_text("utf-8"))
        page.evaluate("() => { window.data = reportData() }")
        pages = [({}, order, number) for order in ORDERS for number in (1, 2, 3)]
        pages += [(question, order, 1) for question in QUESTIONS for order in ORDERS if role == "content"]
        pages += [(question, "oldest", 1) for question in [*QUESTIONS, *FOUND, *NOT_FOUND]]
        for question, order, number in pages:
            asked = {**question, "order": order, "page": number}
            offline = page.evaluate("params => data.runs(params)", asked)
            where = narrowed(EVERYTHING, QueryParams(urlencode(question, doseq=True)))
            try:
                stored = source.runs(where, order=order, offset=PAGE_SIZE * (number - 1), limit=PAGE_SIZE)
            except NotAllowedError:
                stored = RunPage([], 0)
            assert ([one["id"] for one in offline["runs"]], offline["total"]) == (
                [one.run_id for one in stored.runs],
                stored.total,
            ), asked
            if role == "content" and question in FOUND + NOT_FOUND:
                assert bool(stored.total) == (question in FOUND), question
        assert source.totals(Filter(service="second")).runs == 7
