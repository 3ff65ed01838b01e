"""A report filters and orders its runs in JavaScript. The dashboard asks the store. Both must agree."""

import itertools
import json
import re
from contextlib import closing
from dataclasses import replace
from importlib.resources import files

from samespan_analysis.analyses.filters import parse_score_tests
from samespan_analysis.model.source import Filter
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, run, score, write, write_scores
from tests.analysis.random_runs import random_requests

ORDERS = ("session", "newest", "oldest", "slowest", "failures")
QUESTIONS = [
    {},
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


def test_a_report_lists_the_same_runs_as_the_store(browser, samespan, tmp_path):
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
    assert samespan("report", path, "-o", tmp_path / "r.html").code == 0
    embedded = re.search(r'id="report">(.*?)</script>', (tmp_path / "r.html").read_text("utf-8"))[1]
    script = files("samespan_analysis.present.pages") / "static" / "js" / "data-report.js"

    with browser.new_context() as context, closing(open_source([path])) as source:
        page = context.new_page()
        page.add_script_tag(content=f"{script.read_text('utf-8')}; const report = {embedded};")
        for question, order, number in itertools.product(QUESTIONS, ORDERS, (1, 2)):
            if number == 2 and question:
                continue
            offline = page.evaluate(
                "params => pageOfRuns(report.runs, params, 40)", {**question, "order": order, "page": number}
            )
            fields = {name: value for name, value in question.items() if name not in ("search", "score")}
            where = Filter(**fields, scores=parse_score_tests(filter(None, [question.get("score")])))
            where = replace(where, text=question.get("search"))
            stored = source.runs(where, order=order, offset=40 * (number - 1), limit=40)
            assert ([one["id"] for one in offline["runs"]], offline["total"]) == (
                [one.run_id for one in stored.runs],
                stored.total,
            ), (question, order)
        assert source.totals(Filter(service="second")).runs == 7
