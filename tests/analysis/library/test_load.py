import json
import pickle
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from samespan_analysis.library.load import load
from tests.analysis.builders import agent, chat, run, score, write, write_scores
from tests.analysis.chats import EXPLANATION, RUN_IDS, write_chat
from tests.analysis.random_runs import random_requests


@pytest.fixture
def chats(tmp_path):
    return write_chat(tmp_path / "t.jsonl")


def test_rows_are_objects_too(chats, capfd):
    traces = load(chats)
    assert capfd.readouterr() == ("", "")
    assert repr(traces) == "<Traces: 3 runs, 10 spans, 4 scores>"
    assert [one.run_id for one in traces.runs] == RUN_IDS
    _, wrong, cancelled = pickle.loads(pickle.dumps(traces)).runs
    assert (wrong.scores, wrong["score.correct"], wrong.failed_tool_calls) == ({"correct": 0}, 0, 1)
    assert wrong.start_time == datetime(2026, 5, 28, 20, 26, 42, tzinfo=UTC)
    assert wrong.spans[0].attributes["gen_ai.agent.name"] == "support"
    assert (cancelled.input_tokens, cancelled.cost, cancelled["score.correct"]) == (None, None, None)
    assert [one.explanation for one in traces.scores if one.is_latest and one.value == 0] == [EXPLANATION]
    with pytest.raises(AttributeError, match="input_tokens"):
        _ = wrong.tokens


def test_sums_in_pandas_are_those_of_the_summary(tmp_path, samespan):
    pandas = pytest.importorskip("pandas")
    path = tmp_path / "t.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in random_requests(seed=3, count=60)))
    traces, summary = load(path), samespan("summary", path, "--json").json
    assert (
        len({(span.trace_id, span.span_id) for span in traces.spans}) == len(traces.spans) == summary["spans"]
    )
    assert len(pandas.DataFrame(traces).run_id) == len(traces) == summary["recorded_runs"]
    for frame in map(pandas.DataFrame, (traces.runs, traces.spans)):
        assert frame.start_time.dt.year.max() == 2026
        for key in (
            "input_tokens",
            "output_tokens",
            "model_calls",
            "failed_tool_calls",
            "calls_without_cost",
        ):
            assert (frame[key] * frame.weight).sum() == pytest.approx(summary[key], abs=0.5)
        assert (frame.cost * frame.weight).sum() == pytest.approx(summary["cost"])


def test_filters_attributes_and_scores_without_a_run(tmp_path):
    tries = [
        run(agent("a", 0, 9, chat(0, 9)), at=at, attrs={"candidate": name, "tenant": 7})
        for at, name in ((0, "old"), (60_000, "new"))
    ]
    path = write_scores(write(tmp_path / "t.jsonl", *tries), score(run(chat(0, 1)), "lost", 1.0))
    traces = load([str(path)])
    assert [(one.candidate, one.task) for one in traces.runs] == [("old", None), ("new", None)]
    assert [(one.name, one.run_id, one.is_latest) for one in traces.scores] == [("lost", None, False)]
    later = load(path, since=datetime(2026, 5, 28, 20, 27, tzinfo=UTC), attributes="tenant")
    assert ([one.tenant for one in later.runs], later.scores) == ([7], [])


def test_a_filter_takes_a_number_and_leaves_out_spans_of_no_run(chats):
    write(chats, run(agent("a", 0, 9), attrs={"session.id": "7"}))
    assert [span.name for span in load(chats).spans if span.run_id is None] == ["WS /chat", "GET /health"]
    assert [span.name for span in load(chats, session=7, score=None).spans] == ["invoke_agent a"]


@pytest.mark.parametrize(
    "arguments", [{"source": "nowhere"}, {"source": []}, {"source": 5}, {"status": "good"}, {"score": "x"}]
)
def test_bad_arguments(arguments, chats):
    with pytest.raises(ValueError, match=r"nowhere|no source|not 5|'good'|'x'"):
        load(**{"source": chats} | arguments)


def test_changing_a_message_changes_no_other(tmp_path):
    path = write(tmp_path / "t.jsonl", run(agent("a", 0, 9, chat(0, 5, input="Hi"), input="Hi")))

    def first_part(span):
        return span.attributes["gen_ai.input.messages"][0]["parts"][0]

    changed, other = load(path).spans
    first_part(changed)["content"] = "Bye"
    assert [first_part(span)["content"] for span in (other, *load(path).spans)] == ["Hi"] * 3


def test_damaged_input_is_a_warning(chats):
    chats.write_text(chats.read_text().replace("\n", "\n{oops\n", 1))
    with pytest.warns(UserWarning, match="line 2"):
        traces = load(chats)
    assert (len(traces.runs), len(traces.damaged)) == (3, 1)


def test_without_the_extra_it_says_what_to_install():
    program = """
import sys
sys.modules.update(dict.fromkeys(["duckdb", "msgspec", "genai_prices", "rich", "typer", "jinja2"]))
from samespan_analysis.library.load import load
load("traces")
"""
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert error.endswith("ImportError: samespan.load() needs an extra: pip install 'samespan[analysis]'\n")
