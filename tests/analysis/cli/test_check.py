import pytest
from markdown_it import MarkdownIt

from tests.analysis.builders import agent, chat, run, tool, write
from tests.analysis.evaluations import write_evaluation


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("--max-error-rate 34%", 0),
        ("--max-error-rate 0.33", 1),
        ("--max-p50 200ms --max-p99 1s", 0),
        ("--max-p95 0.8s", 1),
        ("--max-tokens 3310 --max-tokens-per-run 1104", 0),
        ("--max-tokens 3309", 1),
        ("--max-tokens-per-run 1103", 1),
        ("--session s1 --max-cost 0.0105 --max-cost-per-run 0.00525", 0),
        ("--session s1 --max-cost-per-run 0.005", 1),
        ("--min-runs 4", 1),
        ("--session none --max-p95 1s", 1),
        ("--session none --max-p95 1s --min-runs 0", 0),
        ("", 2),
        ("--max-error-rate 5", 2),
        ("--max-p95 5", 2),
        ("--max-cost nan", 2),
        ("--max-cancelled-rate 5", 2),
        ("--min-score correct=0", 1),
        ("--min-score correct", 2),
        ("--min-score =1", 2),
        ("--min-score correct=nan", 2),
        ("--min-runs 1 --pair-by task", 2),
        ("--min-runs 1 --json --markdown -", 2),
    ],
)
def test_the_exit_status(options, code, traces, samespan):
    assert samespan("check", traces, *options.split()).code == code


@pytest.mark.parametrize(("limit", "result"), [(100, "unknown"), (0.001, "failed")])
def test_a_partly_unknown_cost_never_passes(limit, result, traces, samespan):
    found = samespan("check", traces, "--max-cost", limit, "--json")
    assert (found.code, found.json["passed"], found.json["checks"][-1]["result"]) == (1, False, result)


def results(samespan, folder, options):
    return [one["result"] for one in samespan("check", folder, *options.split(), "--json").json["checks"][1:]]


def answered(count, ms=100):
    return [run(agent("a", 0, ms, chat(1, 9))) for _ in range(count)]


def test_cancelled_runs_are_errors_unless_they_have_their_own_limit(tmp_path, samespan):
    write(tmp_path / "t.jsonl", *answered(8), *(run(agent("a", 0, 9, outcome="cancelled")) for _ in range(2)))
    assert results(samespan, tmp_path, "--max-error-rate 19%") == ["failed"]
    assert results(samespan, tmp_path, "--max-error-rate 0 --max-cancelled-rate 20%") == ["passed", "passed"]
    assert results(samespan, tmp_path, "--max-error-rate 0 --max-cancelled-rate 19%") == ["passed", "failed"]


def test_an_incomplete_run_is_unknown_only_where_it_could_break_the_limit(tmp_path, samespan):
    write(tmp_path / "t.jsonl", *answered(9), run(agent("a", 0, 9, chat(1, 9)))[1:])
    assert results(samespan, tmp_path, "--max-error-rate 10% --max-p50 1s --max-tokens 150") == ["passed"] * 3
    options = "--max-error-rate 9% --max-p99 1s --max-tokens-per-run 16"
    assert results(samespan, tmp_path, options) == ["unknown"] * 3
    assert "1 incomplete run could break the limit" in samespan("check", tmp_path, *options.split()).out


def test_swallowed_tool_errors(tmp_path, samespan):
    write(tmp_path / "t.jsonl", run(agent("a", 0, 9, tool("t", 1, 2, error="OSError"), tool("t", 3, 4))))
    assert results(samespan, tmp_path, "--max-tool-error-rate 49%") == ["failed"]
    assert results(samespan, tmp_path, "--max-tool-error-rate 50%") == ["passed"]
    assert "1 of 2 tool calls failed" in samespan("check", tmp_path, "--max-error-rate", "0").out


def test_an_unknown_duration_could_break_a_high_percentile(tmp_path, samespan):
    (untimed,) = answered(1)
    del untimed[0]["startTimeUnixNano"]
    write(tmp_path / "t.jsonl", *answered(9), untimed)
    assert results(samespan, tmp_path, "--max-p50 1s --max-p95 1s") == ["passed", "unknown"]


def test_the_time_to_the_first_token(tmp_path, samespan):
    write(tmp_path / "t.jsonl", *answered(1))
    assert results(samespan, tmp_path, "--max-first-token-p95 1s") == ["unknown"]
    streamed = chat(100, 900, attrs={"gen_ai.response.time_to_first_chunk": 0.2})
    write(tmp_path / "t.jsonl", run(agent("a", 0, 1000, streamed)))
    assert results(samespan, tmp_path, "--max-first-token-p95 300ms") == ["passed"]
    assert results(samespan, tmp_path, "--max-first-token-p95 299ms") == ["failed"]


def test_sampled_runs_are_weighted_and_marked(tmp_path, samespan):
    (spans,) = answered(1)
    write(tmp_path / "t.jsonl", [one | {"traceState": "ot=th:c"} for one in spans])  # a chance of 1 in 4
    found = samespan("check", tmp_path, "--max-tokens", 59)
    assert (found.code, "≈60" in found.out) == (1, True)
    assert "≈10" in samespan("compare", tmp_path).out


def test_damaged_input_does_not_pass(tmp_path, samespan):
    good = write_evaluation(tmp_path / "good", {"a": (12, 100)})
    bad = write_evaluation(tmp_path / "bad", {"a": (12, 100)})
    with (bad / "t.jsonl").open("a") as file:
        file.write('{"resourceSpans": [{"sco\n')
    write(bad / "t.jsonl", *answered(1))
    for arguments in ([bad], [bad], [good, "--baseline", bad]):  # the second time, from the cache
        found = samespan("check", *arguments, "--max-error-rate", "1%")
        assert (found.code, "Damaged input does not pass" in found.out) == (1, True)


def test_min_score(tmp_path, samespan):
    folder = write_evaluation(tmp_path, {"good": (12, 1), "poor": (6, 1)})
    assert results(samespan, folder, "--min-score correct=0.76 --min-score correct=0.1") == ["failed"]
    found = samespan("check", folder, "--min-score", "correct=75%")
    assert (found.code, "poor is below the limit" in found.out) == (0, True)


def test_tries_that_lack_the_score_could_break_its_limit(tmp_path, samespan):
    folder = write_evaluation(tmp_path, {"a": (12, 1)}, unscored=3)
    assert results(samespan, folder, "--min-score correct=0.75") == ["passed"]
    assert results(samespan, folder, "--min-score correct=0.8") == ["unknown"]


def test_a_baseline(tmp_path, samespan):
    old = write_evaluation(tmp_path / "old", {"a": (12, 100)})
    new = write_evaluation(tmp_path / "new", {"a": (2, 200)})
    assert [samespan("check", old, "--baseline", other).code for other in (old, new)] == [0, 0]
    found = samespan("check", new, "--baseline", old, "--json")
    failed = [one["metric"] for one in found.json["baseline"]["changes"] if one["result"] == "failed"]
    assert (found.code, found.json["baseline"]["pairs"], failed) == (
        1,
        12,
        ["score.correct", "tokens", "cost"],
    )
    (tmp_path / "empty").mkdir()
    assert samespan("check", new, "--baseline", tmp_path / "empty").code == 2
    assert samespan("check", tmp_path / "empty", "--baseline", old).code == 1


def test_one_source_can_be_its_own_baseline(tmp_path, samespan):
    later = (run(agent("a", 0, 100, chat(1, 9, tokens=(25, 5))), at=86_400_000) for _ in range(30))
    write(tmp_path / "t.jsonl", *answered(6), *later)
    found = samespan("check", tmp_path, "--baseline", tmp_path, "--since", "2026-05-29T00:00Z", "--json")
    assert (found.code, found.json["baseline"]["baseline_tries"]) == (1, 6)


def test_markdown_keeps_names_as_text(tmp_path, samespan):
    name = "<b>|[x](y) @all"
    old = write_evaluation(tmp_path / "old", {name: (12, 100), "b": (12, 100), "*gone*": (1, 1)})
    new = write_evaluation(tmp_path / "new", {name: (12, 200), "b": (12, 100)})
    assert samespan("check", new, "--baseline", old, "--markdown", tmp_path / "pr.md").code == 1
    text = (tmp_path / "pr.md").read_text("utf-8")
    assert samespan("check", new, "--baseline", old, "--markdown", "-").out == text
    html = MarkdownIt().enable("table").render(text)
    assert "<h2>samespan check: failed</h2>" in html
    assert "<td>&lt;b&gt;|[x](y) @\u2060all: Tokens</td>" in html
    assert "baseline: *gone*." in html
