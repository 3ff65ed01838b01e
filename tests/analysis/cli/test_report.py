import json
import os
import re
import stat

import pytest

from samespan_analysis.present.report import interactive
from tests.analysis import runs
from tests.analysis.builders import write
from tests.analysis.runs import FAILED_ID, PRIVATE_ID, SECRET, TEAM_ID


def data_in(path):
    return json.loads(re.search(r'id="report">(.*?)</script>', path.read_text("utf-8"))[1])


def test_by_default_it_reads_traces_and_writes_report_html(samespan, shop, monkeypatch):
    monkeypatch.chdir(shop.parent)
    result = samespan("report")
    assert (result.code, result.out) == (0, f"Wrote {shop.parent / 'report.html'}\n")
    about = data_in(shop.parent / "report.html")["about"]
    assert (about["home"], about["compare_by"], about["note"]) == ("compare", ["framework"], None)


def test_a_report_of_one_run_opens_on_it(samespan, shop, tmp_path):
    samespan("report", shop, "-o", tmp_path / "new" / "r.html", "--session", "trip")
    assert data_in(tmp_path / "new" / "r.html")["about"]["home"] == f"run/{TEAM_ID}"


def test_it_embeds_failures_then_the_slowest_and_says_so(samespan, shop, tmp_path):
    samespan("report", shop, "-o", tmp_path / "r.html", "--max-runs", 3)
    data = data_in(tmp_path / "r.html")
    assert [run["id"] for run in data["runs"]] == [FAILED_ID, PRIVATE_ID, TEAM_ID]
    assert "3 of 33 runs" in data["about"]["note"]
    assert data["overview"]["tiles"][0]["value"] == "33"


def test_it_stops_at_its_size_limit_and_says_so(samespan, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(interactive, "MAX_BYTES", 1)
    samespan("report", shop, "-o", tmp_path / "r.html")
    assert re.search("1 of 33 runs.*more would not fit", data_in(tmp_path / "r.html")["about"]["note"])


@pytest.mark.parametrize("name", ["r.html", "r.md"])
def test_no_content(samespan, shop, tmp_path, name):
    samespan("report", shop, "-o", tmp_path / name)
    assert SECRET in (tmp_path / name).read_text("utf-8")
    samespan("report", shop, "-o", tmp_path / name, "--no-content")
    text = (tmp_path / name).read_text("utf-8")
    assert "KeyError" in text
    assert SECRET not in text
    assert str(tmp_path) not in text


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_report_with_content_is_for_its_owner(samespan, shop, tmp_path):
    samespan("report", shop, "-o", tmp_path / "r.md")
    assert stat.S_IMODE((tmp_path / "r.md").stat().st_mode) == 0o600


def test_pairing_and_an_allowed_attribute(samespan, shop, tmp_path):
    arguments = "--no-content", "--pair-by", "task", "--allow-attribute", "task"
    samespan("report", shop, "-o", tmp_path / "r.html", *arguments)
    assert "paired over 10 values of task" in data_in(tmp_path / "r.html")["comparisons"][0]["table"]["note"]


def test_log_links_keep_other_braces(samespan, shop, tmp_path):
    url = 'https://logs.invalid/?q={"trace": "{trace_id}"}&from={start_ms}&to={end_ms}'
    samespan("report", shop, "-o", tmp_path / "r.html", "--session", "trip", "--log-url", url)
    assert data_in(tmp_path / "r.html")["runs"][0]["log_url"] == (
        f"https://logs.invalid/?q=%7B%22trace%22:%20%22{TEAM_ID}%22%7D&from=1780000000000&to=1780000001002"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "traces/shop.jsonl"], "must end in .html or .md"),
        (["-o", "traces/shop.jsonl/r.html"], "cannot write"),
        (["--log-url", "javascript:alert('{trace_id}')"], "must start with http"),
        (["--log-url", "https://logs.invalid/"], "{trace_id}"),
        (["--search", "nobody"], "no run to report on"),
        (["--by", "no.such.attribute"], "no.such.attribute"),
        (["--by", "input.value", "--no-content"], "may hold content"),
        (["--template", "missing.html"], "is not a file"),
        (["--template", "report.html"], "overwrite its own template"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(samespan, shop, monkeypatch, arguments, message):
    monkeypatch.chdir(shop.parent)
    (shop.parent / "report.html").write_text("earlier")
    result = samespan("report", *arguments)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert (shop.parent / "report.html").read_text() == "earlier"


def test_a_name_that_no_run_has_is_named_before_the_error(samespan, shop, tmp_path):
    result = samespan("report", shop, "-o", tmp_path / "r.html", "--agent", "nobody")
    warning, error = result.err.splitlines()
    assert (result.code, (tmp_path / "r.html").exists()) == (2, False)
    assert "no run has the agent 'nobody'" in warning
    assert "no run to report on" in error


def test_an_option_that_is_not_text_is_named(samespan, shop, tmp_path):
    result = samespan("report", shop, "-o", tmp_path / "r.html", "--by", "\udcff")
    assert (result.code, result.err) == (2, "samespan: '\\udcff' is not valid text\n")


@pytest.mark.parametrize("name", ["r.html", "r.md"])
def test_without_content_names_are_masked_and_the_filters_still_take_them_as_written(
    name, samespan, tmp_path
):
    source = write(tmp_path / "t.jsonl", *runs.personal())
    options = "--no-content", "--session", f"chat:{runs.ADDRESS}", "--by", "session"
    assert samespan("report", source, "-o", tmp_path / name, *options).code == 0
    text = (tmp_path / name).read_text("utf-8")
    assert "REDACTED:email" in text
    assert not re.search(f"dana|{runs.PHONE}", text)
