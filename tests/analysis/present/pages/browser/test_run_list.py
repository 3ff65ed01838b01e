"""A report filters and orders its runs in JavaScript. The dashboard asks the store. Both must agree."""

import itertools
import json
import re
import time
from contextlib import closing
from importlib.resources import files
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest
from starlette.datastructures import QueryParams

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.times import parse_range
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


def add_scripts(page, *names):
    scripts = files("samespan_analysis.present.pages") / "static" / "js"
    page.add_script_tag(content="".join((scripts / f"{name}.js").read_text("utf-8") for name in names))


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

    with browser.new_context() as context, closing(open_source([path])) as whole:
        source = whole if role == "content" else FiguresOnly(whole, ["tenant"])
        page = context.new_page()
        page.set_content(data)
        add_scripts(page, "data-report", "report-queries", "report-suggestions", "report-times", "times")
        page.evaluate("() => { window.data = reportData() }")
        pages = [({}, order, number) for order in ORDERS for number in (1, 2, 3)]
        pages += [(question, order, 1) for question in QUESTIONS for order in ORDERS if role == "content"]
        pages += [(question, "oldest", 1) for question in [*QUESTIONS, *FOUND, *NOT_FOUND]]
        questions = [{**question, "order": order, "page": number} for question, order, number in pages]
        ask_all = "async all => JSON.stringify(await Promise.all(all.map(data.runs)))"
        answers = json.loads(page.evaluate(ask_all, questions))
        for (question, order, number), asked, offline in zip(pages, questions, answers, strict=True):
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


def test_a_report_reads_the_same_times_as_the_command(browser, monkeypatch):
    zone, now_ms = "Europe/Oslo", 1_774_785_600_000  # 14:00 on the day that summer time begins
    monkeypatch.setattr(time, "time_ns", lambda: now_ms * 10**6)
    texts = [
        *(None, "3pm", "12 AM", "1:30pm", "15:00", "9:05:30.25", "23:00 UTC", "1am -11:00", "2h", "1.5 d"),
        *("today", "Yesterday", "yesterday at 3pm", "2026-03-01", "2026-03-01T09:00Z", "2026-03-01 2:45pm"),
        *("2026-03-01 15:00:00 +08:00 CST", "2026-03-01 15:00:00 UTC", "2026-03-01 15:00 GMT+5:30"),
        *("3pm yesterday", "9:00, today UTC"),
        *("soon", "15", "13pm", "24:00", "9:60", "2026-02-30", "2026-13-01", "2026-03-01 15:00 CST"),
    ]
    ranges = list(itertools.product(texts, texts))

    def by_the_command(since, until):
        try:
            return [end and end // 10**6 for end in parse_range(since, until, ZoneInfo(zone))]
        except UserError:
            return True

    with browser.new_context(timezone_id=zone) as context:
        page = context.new_page()
        add_scripts(page, "report-times", "times")
        read = """([now, ranges]) => JSON.stringify(ranges.map((ends) => {
            Date.now = () => now;
            try { return parseRange(...ends) } catch (error) { return error.message.includes("not a time") }
        }))"""
        found = json.loads(page.evaluate(read, [now_ms, ranges]))
    assert dict(zip(ranges, found, strict=True)) == {ends: by_the_command(*ends) for ends in ranges}
