import random
from collections import Counter
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from samespan_analysis.model.source import EVERYTHING, Filter
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import T0, agent, chat, run, write

MS = 10**6


def opened(tmp_path, *runs):
    return closing(open_source([write(tmp_path / "t.jsonl", *runs)]))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("America/New_York", "2026-11-01T06:00Z"),
        ("America/Santiago", "2026-09-06T04:00Z"),  # the clocks skip midnight
        ("Asia/Kathmandu", "2026-07-01T00:00Z"),
    ],
)
def test_a_day_is_that_of_the_zone_also_when_its_clocks_change(name, change, tmp_path, local_zone):
    zone, middle = ZoneInfo(name), int(datetime.fromisoformat(change).timestamp())
    seconds = [middle + quarter * 900 - early for quarter in range(-110, 110) for early in (0, 1)]
    seconds += random.Random(1).choices(range(middle - 10**7, middle + 10**7), k=20)
    days = Counter(str(datetime.fromtimestamp(second, zone).date()) for second in seconds)
    with opened(tmp_path, *(run(chat(0, 1), at=second * 1000 - T0 // MS) for second in seconds)) as source:
        found = source.groups(["day"], zone=zone)
        local_zone(name)
        assert source.groups(["day"]) == found
    assert [(*group.values, group.figures.runs) for group in found] == sorted(days.items())


def test_groups_and_periods_are_weighted_and_keep_the_unknown(tmp_path):
    sampled = {"samespan.sampling.chance": 0.1, "tenant": "acme", "user.id": "u7"}
    timeless = run(agent("a", 0, 1))
    timeless[0] |= {"startTimeUnixNano": "0", "endTimeUnixNano": "0"}
    runs = [
        *(run(agent("a", 0, ms, chat(0, 5)), attrs=sampled) for ms in (10, 20, 30)),
        run(agent("a", 0, 900, chat(0, 5, model="mystery"), error="E"), at=2000, attrs={"tenant": "acme"}),
        timeless,
    ]
    with opened(tmp_path, *runs) as source:
        groups, (acme, _) = source.groups(["tenant", "user"]), source.groups(["tenant"])
        first, empty, last = source.periods(EVERYTHING, T0, 1000 * MS, 3)
        assert source.groups(["day"])[-1].values == (None,)
        assert source.time_range() == (T0, T0 + 2000 * MS)
        assert [one.runs for one in source.periods(Filter(status="ok"), T0 + 1, 1000 * MS, 2)] == [0, 0]
    assert [(group.values, group.figures.runs) for group in groups] == [
        (("acme", "u7"), 30),
        (("acme", None), 1),
        ((None, None), 1),
    ]
    assert (acme.figures.runs, acme.figures.recorded_runs, acme.figures.latency.p95_ms) == (31, 4, 30)
    assert (first.runs, first.estimated, first.totals.input_tokens) == (30, True, 300)
    assert (empty.runs, empty.latency, empty.failure_rate) == (0, None, None)
    assert (last.failed, last.totals.cost) == (1, None)


def test_the_whole_list_can_be_read_while_the_source_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("samespan_analysis.store.files.source._ROWS_AT_ONCE", 2)
    monkeypatch.setattr("samespan_analysis.store.sql.spooled_rows._MEMORY_BYTES", 100)
    with opened(tmp_path, *(run(chat(0, 1), at=at) for at in range(5))) as source:
        listed, whole = source.all_runs(), source.runs().runs
        write(tmp_path / "t.jsonl", run(chat(0, 1)))
        assert (source.refresh(), source.runs().total) == (True, 6)
        assert list(listed) == whole
