import pytest

from tests.analysis.builders import agent, chat, run, workflow, write


def test_the_figures(traces, samespan):
    found = samespan("summary", traces, "--json").json
    wanted = {
        "spans": 8,
        "traces": 3,
        "model_calls": 3,
        "tool_calls": 2,
        "input_tokens": 3005,
        "output_tokens": 305,
    }
    assert wanted.items() <= found.items()
    assert (found["success_rate"], found["cost"], found["calls_without_cost"]) == pytest.approx(
        (2 / 3, 0.0105, 1)
    )
    assert (found["latency"]["p50_ms"], found["latency"]["p95_ms"]) == pytest.approx((200, 830))
    assert [(a["name"], a["turns"], a["input_tokens"], a["success_rate"]) for a in found["agents"]] == [
        ("planner", 2, 3000, 1),
        ("writer", 1, 5, 0),
    ]
    assert [(m["name"], m["cost"]) for m in found["models"]] == [
        ("gpt-4o", pytest.approx(0.0105)),
        ("own", None),
    ]
    assert [(s["name"], s["runs"]) for s in found["sessions"]] == [("s1", 2)]
    assert [(t["calls"], t["failure_rate"], t["latency"]["total_ms"]) for t in found["tools"]] == [
        (2, 0.5, 80)
    ]


def test_the_tables_mark_what_is_unknown_or_cut(traces, samespan, monkeypatch):
    monkeypatch.chdir(traces.parent)
    text = samespan("summary").out
    assert all(part in text for part in ("≥$0.0105", "unknown", "No price is known for 1 call"))
    assert "The top 1 only" in samespan("summary", "--top", 1).out


def test_a_workflow_without_calls_of_its_own_does_not_look_free(tmp_path, samespan):
    path = write(tmp_path / "t.jsonl", run(workflow("team", 0, 9, agent("a", 0, 9, chat(0, 9)))))
    rows = {line.split()[0]: line for line in samespan("summary", path).out.splitlines() if line.strip()}
    assert ("$" in rows["a"], "$" in rows["team"]) == (True, False)


def test_missing_tokens_are_unknown(tmp_path, samespan):
    found = samespan("summary", write(tmp_path / "t.jsonl", run(chat(0, 1, tokens=None))), "--json").json
    assert (found["input_tokens"], found["cost"], found["calls_without_tokens"]) == (None, None, 1)


def test_the_setting_that_gives_a_streams_usage_is_named(tmp_path, samespan):
    unasked = {"samespan.usage.requested": False}
    runs = [
        run(chat(0, 1, tokens=None, attrs=unasked), framework=name)
        for name in ("langchain", "langchain", "autogen", "custom")
    ]
    path = write(tmp_path / "t.jsonl", *runs, run(chat(0, 1, tokens=None)), run(chat(0, 1)))
    options = 'stream_options={"include_usage": True}'
    plain = {"openai SDK": options}
    assert samespan("summary", path, "--json").json["streams_without_usage"] == [
        {"framework": "langchain", "calls": 2, "settings": {"ChatOpenAI": "stream_usage=True", **plain}},
        {"framework": "autogen", "calls": 1, "settings": {"OpenAIChatCompletionClient": options, **plain}},
        {"framework": "custom", "calls": 1, "settings": plain},
    ]
    assert "ChatOpenAI: stream_usage=True" in samespan("summary", path).out
    text = samespan("summary", path, "--framework", "custom").out
    assert options in text
    assert "stream_usage" not in text
    for budget in ("--max-cost", "--max-tokens"):
        assert samespan("check", path, budget, 1000).code == 1


@pytest.mark.parametrize(
    ("options", "tokens"),
    [
        ("--since 2026-05-29T20:26:40Z", 2005),
        ("--until 2026-05-29T20:26:40Z", 1000),
        ("--since 1s", 0),
        ("--service mail", 5),
        ("--session s1", 3000),
        ("--agent writer", 5),
        ("--framework agentscope --since 2026-05-29T00:00+00:00", 2000),
        ("--status failed", 5),
        ("--status ok", 3000),
    ],
)
def test_filters(options, tokens, traces, samespan):
    found = samespan("summary", traces, *options.split(), "--json").json
    assert found["input_tokens"] == sum(model["input_tokens"] for model in found["models"]) == tokens


@pytest.mark.parametrize("options", ["--since someday", "--status good", "--prices nowhere.toml"])
def test_a_bad_option_is_one_line(options, traces, samespan):
    result = samespan("summary", traces, *options.split())
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert options.split()[1] in result.err


@pytest.mark.parametrize(
    ("rate", "other_chance", "biased"),
    [(0.0, None, True), (0.0, 0.5, True), (0.1, None, True), (0.1, 0.1, False)],
)
def test_runs_kept_for_their_errors_alone_are_no_fair_sample(samespan, tmp_path, rate, other_chance, biased):
    kept = {"samespan.sampling.chance": 1.0, "samespan.sampling.rate": rate}
    path = write(tmp_path / "t.jsonl", run(agent("a", 0, 9, error="E"), attrs=kept))
    if other_chance:
        write(path, run(agent("b", 0, 9), attrs={"samespan.sampling.chance": other_chance}))
    assert samespan("summary", path, "--json").json["biased"] is biased
    assert ("no fair sample" in samespan("summary", path).out) is biased
