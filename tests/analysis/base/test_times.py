import random
import time
from datetime import datetime

import pytest

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.formatting import moment
from samespan_analysis.base.times import LATEST_NS, parse_moment, parse_range, zone_named

OSLO = zone_named("Europe/Oslo")


def at(text):
    return int(datetime.fromisoformat(text).timestamp()) * 10**9


@pytest.fixture(autouse=True)
def half_past_three_in_oslo(monkeypatch):
    """On the day after the clocks went forward."""
    monkeypatch.setattr(time, "time_ns", lambda: at("2026-03-30T15:30+02:00"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("3pm", "2026-03-30T15:00+02:00"),
        (" 3 PM ", "2026-03-30T15:00+02:00"),
        ("15:00", "2026-03-30T15:00+02:00"),
        ("9:05:30", "2026-03-30T09:05:30+02:00"),
        ("12am", "2026-03-30T00:00+02:00"),
        ("12:15pm", "2026-03-30T12:15+02:00"),
        ("4pm", "2026-03-29T16:00+02:00"),
        ("today", "2026-03-30T00:00+02:00"),
        ("today 4pm", "2026-03-30T16:00+02:00"),
        ("Yesterday", "2026-03-29T00:00+01:00"),
        ("yesterday at 3pm", "2026-03-29T15:00+02:00"),
        ("3 pm yesterday", "2026-03-29T15:00+02:00"),
        ("9:30 today UTC", "2026-03-30T09:30Z"),
        ("1pm UTC", "2026-03-30T13:00Z"),
        ("9pm Asia/Shanghai", "2026-03-30T21:00+08:00"),
        ("2026-01-05", "2026-01-05T00:00+01:00"),
        ("2026-01-05T09:00Z", "2026-01-05T09:00Z"),
        ("20260105T090000+0530", "2026-01-05T09:00+05:30"),
        ("2026-01-05T09:00:00-0330", "2026-01-05T09:00-03:30"),
        ("2026-01-05 09:00:00 -06:00 CST", "2026-01-05T09:00-06:00"),
        ("2026-01-05 09:00:00 +08:00 CST", "2026-01-05T09:00+08:00"),
        ("2026-01-05, 09:00 GMT+8", "2026-01-05T09:00+08:00"),
        ("2h", "2026-03-30T13:30+02:00"),
    ],
)
def test_a_time_as_people_type_it(typed, meant):
    assert parse_moment(typed, OSLO) == at(meant)


@pytest.mark.parametrize(
    "typed",
    ["", "3", "13pm", "0am", "25:00", "15:60", "soon", "2026-02-30", "3pm Mars/Base", "3pm +99", "３pm"],
)
def test_what_is_no_time_is_refused(typed):
    with pytest.raises(UserError, match="is not a time"):
        parse_moment(typed, OSLO)


def test_far_times_are_the_ends_of_what_a_span_can_hold():
    assert [parse_moment(text, OSLO) for text in ("0001-01-01", "9999-12-31 23:59")] == [0, LATEST_NS]


@pytest.mark.parametrize(
    ("since", "until", "start", "end"),
    [
        ("2pm", "4pm", "30T14", "30T16"),
        ("5pm", "6pm", "29T17", "29T18"),
        ("11pm", "1am", "29T23", "30T01"),
        ("yesterday 2pm", "3pm", "29T14", "29T15"),
        ("yesterday 2pm", "today", "29T14", "30T00"),
        ("1.5h", "4pm", "30T14", "30T16"),
        ("today", "30m", "30T00", "30T15"),
    ],
)
def test_the_end_of_a_range_follows_its_start(since, until, start, end):
    assert parse_range(since, until, OSLO) == (at(f"2026-03-{start}:00+02:00"), at(f"2026-03-{end}:00+02:00"))


@pytest.mark.parametrize(
    ("zone", "printed"),
    [
        ("UTC", "2026-01-05 09:00:00 UTC"),
        ("Europe/London", "2026-01-05 09:00:00 +00:00 GMT"),
        ("Asia/Shanghai", "2026-01-05 17:00:00 +08:00 CST"),
        ("Asia/Kathmandu", "2026-01-05 14:45:00 +05:45"),
    ],
)
def test_a_time_is_printed_in_the_local_zone(local_zone, zone, printed):
    local_zone(zone)
    assert moment(at("2026-01-05T09:00Z")) == printed
    assert parse_moment(printed[:19]) == at("2026-01-05T09:00Z")


def test_a_printed_time_is_accepted_back_in_any_zone():
    chance = random.Random(0)
    names = ["UTC", "Europe/Oslo", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Kiritimati", "-03:00"]
    # The hour that Oslo has twice, among others.
    times = [at("2026-10-25T00:30Z"), at("2026-10-25T01:30Z")]
    times += [chance.randrange(10**9, 4 * 10**9) * 10**9 for _ in range(100)]
    for when in times:
        for name in names:
            assert parse_moment(moment(when, zone_named(name)), zone_named(chance.choice(names))) == when


@pytest.mark.parametrize("name", ["", "../../etc/passwd", "Europe", "/etc/localtime", "a\0b", "x" * 5000])
def test_what_is_no_zone_is_refused(name):
    with pytest.raises(UserError, match="is not a time zone"):
        zone_named(name)
