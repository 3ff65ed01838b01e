from collections import Counter
from itertools import pairwise

from hypothesis import given, settings

from samespan_analysis.analyses.critical_path import critical_path
from samespan_analysis.base import time_ranges
from tests.analysis.builders import agent, chat, runs_of, span, tool
from tests.analysis.shapes import at, tangles, trace


def critical_time(whole):
    spent = Counter()
    for segment in critical_path(whole):
        spent[segment.span] += segment.end_ns - segment.start_ns
    return spent


def milliseconds(*roots):
    return {at(span): ns / 1e6 for span, ns in critical_time(trace(*roots)).items()}


def test_of_parallel_tools_only_the_slowest_is_on_the_path():
    run = agent("a", 0, 100, chat(5, 20), tool("slow", 20, 80), tool("quick", 21, 30), chat(80, 98))
    assert milliseconds(run) == {"a@0": 7, "chat@5": 15, "slow@20": 60, "chat@80": 18}


def test_a_quick_tool_that_started_a_moment_sooner_is_not_on_the_path():
    run = agent("a", 0, 80, chat(0, 20), tool("quick", 20, 30), tool("slow", 22, 80))
    assert milliseconds(run) == {"a@0": 2, "chat@0": 20, "slow@22": 58}


def test_overlapping_steps_share_the_time():
    assert milliseconds(agent("a", 0, 50, chat(0, 30), tool("t", 20, 50))) == {"chat@0": 20, "t@20": 30}


def test_work_that_outlives_its_parent_is_on_the_path():
    run = agent("a", 0, 40, agent("b", 0, 10, tool("t", 5, 40)))
    assert milliseconds(run) == {"b@0": 5, "t@5": 35}


def test_the_path_ends_with_the_run():
    run = agent("a", 0, 10, chat(0, 2, span("feedback", 90, 99)), tool("t", 5, 40))
    assert milliseconds(run) == {"chat@0": 2, "a@0": 3, "t@5": 5}


def test_a_listener_that_stays_open_gets_only_the_time_that_no_call_takes():
    run = span("POST", 0, 50, span("receive", 1, 50), agent("a", 5, 45, chat(5, 20), chat(25, 45)))
    assert milliseconds(run) == {"a@5": 5, "chat@5": 15, "chat@25": 20}


def test_the_gap_between_two_roots_belongs_to_no_span():
    assert milliseconds(chat(0, 10), chat(30, 40)) == {"chat@0": 10, "chat@30": 10}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(tangles())
def test_stretches_lie_inside_their_spans_and_never_overlap(spans):
    tangle = runs_of(spans)[0]
    path = critical_path(tangle)
    assert all(one.span.start_ns <= one.start_ns < one.end_ns <= one.span.end_ns for one in path)
    assert all(before.end_ns <= after.start_ns for before, after in pairwise(path))
    nested = all(
        parent.start_ns <= span.start_ns <= span.end_ns <= parent.end_ns
        for span in tangle.spans
        if (parent := tangle.parent(span))
    )
    if nested:
        own = [(max(s.start_ns, tangle.start_ns), min(s.end_ns, tangle.end_ns)) for s in tangle.spans]
        busy = time_ranges.covered([(start, end) for start, end in own if start < end])
        assert sum(critical_time(tangle).values()) == busy
