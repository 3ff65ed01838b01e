"""A finding keeps different errors apart, and like ones together."""

import pytest

from tests.analysis.builders import agent, run, tool, write


def saying(message, start=0):
    return tool("pay", start, start + 1, error="ValueError", message=message)


def raised_at(line):
    stack = f'Traceback:\n  File "/srv/app.py", line 3, in main\n  File "/srv/pay.py", line {line}, in pay\n'
    return tool("pay", 0, 1, error="ValueError", events=[("exception", {"exception.stacktrace": stack})])


@pytest.fixture
def problems(samespan, tmp_path):
    def diagnose(*turns):
        """The first is the newest, and so is read first."""
        runs = [run(agent("clerk", 0, 100, *calls), at=-at) for at, calls in enumerate(turns)]
        found = samespan("diagnose", write(tmp_path / "t.jsonl", *runs), "--json").json["problems"]
        return [one for one in found if one["rule"] == "root_cause"]

    return diagnose


def first_sentences(found):
    return sorted((one["examples"][0]["evidence"].partition(". ")[0], one["runs"]) for one in found)


MESSAGES = ["no order A-1001", "no order 77f3", "card expired", "bank said 503", "bank said 401 after 1.5s"]
APART = ["bank said 401 after 1.5s", "bank said 503", "card expired", "no order A-1001"]


def test_across_runs(problems):
    found = problems(*([saying(message)] for message in MESSAGES))
    assert first_sentences(found) == [(f'It said "{text}"', 1 + ("order" in text)) for text in APART]


def test_in_one_run(problems):
    found = problems([saying(message, start) for start, message in enumerate(MESSAGES)])
    assert first_sentences(found) == [(f'It said "{text}"', 1) for text in APART]
    assert ["2 times" in one["examples"][0]["evidence"] for one in found].count(True) == 1


def test_without_content_by_where_they_were_raised(problems):
    assert first_sentences(problems([raised_at(10)], [raised_at(20)], [raised_at(10)])) == [
        ("It was raised at pay.py:10", 2),
        ("It was raised at pay.py:20", 1),
    ]


def test_messages_that_quote_their_input_do_not_flood_the_list(problems):
    found = problems(*([saying(f"no city named {'o' * n}")] for n in range(1, 31)))
    assert (len(found), sum(one["runs"] for one in found)) == (9, 30)
    assert found[0]["title"] == "tool pay failed with ValueError, in further ways"


def test_a_common_error_stays_apart_after_many_rare_ones(problems):
    rare = [[saying(f"no city named {'o' * n}"), saying(f"no town named {'o' * n}", 1)] for n in range(1, 13)]
    found = problems(*rare, *[[saying("card expired")]] * 3)
    assert ('It said "card expired"', 3) in first_sentences(found)
    assert (found[0]["title"].endswith("in further ways"), found[0]["runs"], found[0]["count"]) == (
        True,
        9,
        17,
    )


def test_in_a_script_without_spaces(problems):
    found = problems(*([saying(text)] for text in ("订单1001不存在", "订单1002已取消", "订单1003不存在")))
    assert first_sentences(found) == [('It said "订单1001不存在"', 2), ('It said "订单1002已取消"', 1)]


def test_long_messages_go_by_their_ends_too(problems):
    ends = {"7": "card expired", "123456": "card expired", "8": "no funds"}
    found = problems(
        *([saying(f"order {order}: {'it went wrong, ' * 20}{end}")] for order, end in ends.items())
    )
    assert [(text[:16], runs) for text, runs in first_sentences(found)] == [
        ('It said "order 7', 2),
        ('It said "order 8', 1),
    ]
    assert "order 123456" in found[0]["examples"][1]["evidence"]
