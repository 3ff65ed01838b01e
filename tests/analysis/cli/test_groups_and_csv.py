"""`summary --by`, and the CSV of each command."""

import csv
import io
import os
import subprocess

import pytest

from tests.analysis.builders import agent, chat, run, write
from tests.analysis.serving import COMMAND

HOUR_MS = 3_600_000
FORMULA = '=HYPERLINK("http://example.com")'


@pytest.fixture
def billing(tmp_path):
    """From 20:26 UTC on 28 May 2026, three hours apart. The last run's model has no price."""
    tenants = [("acme", "gpt-4o"), ("acme", "gpt-4o"), ("雨", "gpt-4o"), (None, "gpt-4o"), (FORMULA, "own")]
    runs = [
        run(
            agent("clerk", 0, 100, chat(0, 50, model=model, tokens=(1000, 100))),
            at=3 * place * HOUR_MS,
            attrs={"tenant": tenant, "user.id": tenant} if tenant else {},
        )
        for place, (tenant, model) in enumerate(tenants)
    ]
    return write(tmp_path / "t.jsonl", *runs)


def table(result, *columns):
    assert result.code == 0, result.err
    return [tuple(row[name] for name in columns) for row in csv.DictReader(io.StringIO(result.out))]


def test_groups_by_day_and_attribute(samespan, billing):
    result = samespan("summary", billing, "--by", "day,tenant", "--csv")
    assert table(result, "day", "tenant", "runs", "input_tokens", "cost", "calls_without_cost") == [
        ("2026-05-28", "acme", "2", "2000", "0.007", "0"),
        ("2026-05-29", f"'{FORMULA}", "1", "1000", "", "1"),
        ("2026-05-29", "雨", "1", "1000", "0.0035", "0"),
        ("2026-05-29", "", "1", "1000", "0.0035", "0"),
    ]
    assert "No price is known for 1 call" in result.err


def test_a_day_is_the_readers(samespan, billing, local_zone):
    local_zone("America/Los_Angeles")
    groups = samespan("summary", billing, "--by", "day", "--json").json["groups"]
    assert [(group["by"], group["runs"]) for group in groups] == [
        ({"day": "2026-05-28"}, 4),
        ({"day": "2026-05-29"}, 1),
    ]
    assert "Days are those of the local zone, now -0" in samespan("summary", billing, "--by", "day").out


def test_the_table_has_every_group(samespan, tmp_path):
    runs = [run(agent("clerk", 0, 1), attrs={"user.id": f"u{n:03}", "plan": n % 2}) for n in range(120)]
    path = write(tmp_path / "t.jsonl", *runs, run(agent("clerk", 0, 1)))
    lines = samespan("summary", path, "--by", "plan", "--by", "user").out.splitlines()
    groups = [line.split()[:3] for line in lines if line.startswith(("0 ", "1 ", "(none)"))]
    assert (len(groups), groups[0], groups[-1]) == (121, ["0", "u000", "1"], ["(none)", "(none)", "1"])


def test_a_slip_in_a_name_is_pointed_out(samespan, billing):
    assert "no run has an attribute named 'tennant'; did you mean 'tenant'?" in (
        samespan("summary", billing, "--by", "tennant").err
    )


def test_the_summarys_own_lists(samespan, traces):
    assert table(samespan("summary", traces, "--csv"), "list", "name", "count", "input_tokens", "cost") == [
        ("total", "", "3", "3005", "0.0105"),
        ("agent", "planner", "2", "3000", "0.0105"),
        ("agent", "writer", "1", "5", ""),
        ("model", "gpt-4o", "2", "3000", "0.0105"),
        ("model", "own", "1", "5", ""),
        ("session", "s1", "2", "3000", "0.0105"),
        ("tool", "search", "2", "", ""),
    ]


def test_runs(samespan, billing, local_zone):
    local_zone("Asia/Shanghai")
    found = table(samespan("runs", billing, "--csv"), "start_time", "user", "cost", "first_token_ms")
    assert len(found) == 5 and found[0] == ("2026-05-29T16:26:40+08:00", f"'{FORMULA}", "", "")
    assert len(table(samespan("runs", billing, "--csv", "--since", found[1][0]), "run_id")) == 2


def test_compare_has_the_figures_of_its_json(samespan, billing):
    groups = samespan("compare", billing, "--by", "model", "--json").json["groups"]
    found = table(samespan("compare", billing, "--by", "model", "--csv"), "model", "metric", "mean")
    assert {(name, metric): float(mean) if mean else None for name, metric, mean in found} == pytest.approx(
        {(one["name"], key): value["mean"] for one in groups for key, value in one["metrics"].items()}
    )
    assert ("own", "cost", "") in found


def test_sql_gives_every_row(samespan, billing):
    query = "SELECT -range AS n, '-' || range AS text, NULL AS nothing FROM range(1500)"
    found = table(samespan("sql", query, billing, "--csv"), "n", "text", "nothing")
    assert (len(found), found[-1]) == (1500, ("-1499", "'-1499", ""))


def test_it_is_utf_8_in_any_locale(billing):
    command = [*COMMAND, "runs", billing, "--csv"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "latin-1"}, capture_output=True)
    assert '"雨"' in done.stdout.decode()


@pytest.mark.parametrize("command", [["summary"], ["runs"], ["compare"], ["sql", "SELECT 1"]], ids=str)
def test_one_format_at_a_time(samespan, billing, command):
    result = samespan(*command, billing, "--csv", "--json")
    assert (result.code, result.out) == (2, "") and "--json or --csv" in result.err
