"""`samespan runs`."""

import re

import pytest

from tests.analysis.builders import agent, chat, run, write

HOUR_MS = 3_600_000


@pytest.fixture
def complaints_desk(tmp_path):
    """At 20:26, 21:26 and 22:26 UTC on 28 May 2026."""
    turns = [("ann", "Where is it?", None), ("bo", 'I said "refund now"', None), ("ann", "Hello", "Timeout")]
    runs = [
        run(
            agent("clerk", 0, 100 * (hour + 1), chat(0, 50, input=text), error=error),
            at=hour * HOUR_MS,
            session=f"talk-{user}",
            attrs={"user.id": user},
        )
        for hour, (user, text, error) in enumerate(turns)
    ]
    return write(tmp_path / "t.jsonl", *runs)


def rows(result):
    assert (result.code, result.err) == (0, "")
    heading, _, *lines = result.out.splitlines()
    return [re.split(r" {2,}", line.strip()) for line in (heading, *lines)]


def test_the_table(samespan, complaints_desk, local_zone):
    local_zone("Asia/Shanghai")
    heading, newest, *older = rows(samespan("runs", complaints_desk))
    assert dict(zip(heading[1:], newest[1:], strict=True)) == {
        "Started, +08:00 CST": "2026-05-29 06:26:40",
        "Name": "clerk",
        "Status": "error Timeout",
        "Time": "300 ms",
        "Tokens": "15",
        "Cost": "$0.0000750",
        "Session": "talk-ann",
        "User": "ann",
    }
    assert [row[-1] for row in older] == ["bo", "ann"]


def test_from_a_complaint_to_its_run(samespan, complaints_desk, local_zone, monkeypatch):
    local_zone("America/New_York")
    monkeypatch.setenv("COLUMNS", "40")
    when = "--since", "2026-05-28 5pm", "--until", "6pm"
    _, (run_id, started, *_) = rows(samespan("runs", complaints_desk, *when))
    assert started == "2026-05-28 17:26:40"
    for way in (("--user", "bo"), ("--search", 'said "refund now"'), ("--since", started, "--until", "6pm")):
        assert [row[0] for row in rows(samespan("runs", complaints_desk, *way))[1:]] == [run_id]
    assert "refund now" in samespan("show", run_id, complaints_desk, "--json").out


def test_order_and_limit(samespan, complaints_desk):
    shown = samespan("runs", complaints_desk, "--order", "oldest", "--limit", 2).out
    assert "100 ms" in shown and "300 ms" not in shown and "2 of 3 runs; --limit shows more." in shown
    listed = samespan("runs", complaints_desk, "--order", "slowest", "--limit", 2, "--json").json
    assert [(one["duration_ms"], one["user"]) for one in listed] == [(300, "ann"), (200, "bo")]
    assert "an order is one of newest" in samespan("runs", complaints_desk, "--order", "best").err


def test_a_near_miss_says_what_is_close(samespan, complaints_desk):
    result = samespan("runs", complaints_desk, "--agent", "clerck")
    assert (result.code, result.out) == (0, "No runs found.\n") and "did you mean 'clerk'?" in result.err


def test_each_time_has_its_zone_where_the_clocks_changed(samespan, tmp_path, local_zone):
    local_zone("Europe/Oslo")
    runs = [run(agent("clerk", 0, 1), at=days * 24 * HOUR_MS) for days in (0, 200)]
    assert [row[1] for row in rows(samespan("runs", write(tmp_path / "t.jsonl", *runs)))] == [
        "Started",
        "2026-12-14 21:26:40 +01:00 CET",
        "2026-05-28 22:26:40 +02:00 CEST",
    ]


def test_long_names_that_differ_at_the_end_and_escapes(samespan, tmp_path):
    runs = [run(agent(f"\x1b[2J{'support-' * 30}{end}", 0, 1)) for end in ("eu", "us")]
    path = write(tmp_path / "t.jsonl", *runs)
    for shown in (samespan("runs", path).out, samespan("summary", path, "--by", "agent").out):
        assert "t-eu" in shown and "t-us" in shown and "\x1b" not in shown
