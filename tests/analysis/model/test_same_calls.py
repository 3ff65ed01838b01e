"""Two instrumentors see one call. The client's span hangs under the request, beside the agent."""

import json
import random

import pytest

from samespan_analysis.model import same_calls
from tests.analysis.builders import agent, chat, request, run, span, tool

ID = "gen_ai.response.id"


@pytest.fixture
def summary(samespan, tmp_path):
    def of(in_agent, beside, *further):
        """Each list of spans has a scope of its own."""
        groups = [beside, *further]
        spans = run(span("POST /", 0, 9000, agent("a", 0, 9000, *in_agent), *(s for g in groups for s in g)))
        scopes = {
            node.span_id: f"client{number}"
            for number, group in enumerate(groups)
            for top in group
            for node in (top, *top.children)
        }
        lines = [json.dumps(request([one], scope=scopes.get(one["spanId"], "framework"))) for one in spans]
        (tmp_path / "t.jsonl").write_text("\n".join(lines) + "\n")
        return samespan("summary", tmp_path / "t.jsonl", "--json").json

    return of


@pytest.mark.parametrize(
    ("in_agent", "beside", "calls", "tokens"),
    [
        ([chat(0, 900)], [chat(30, 899, model="gpt-4o-2024-08-06")], 1, 10),
        ([chat(10, 890)], [chat(0, 900)], 1, 10),
        ([chat(1, 900)], [chat(0.5, 901)], 1, 10),
        ([chat(0, 900, tokens=None)], [chat(30, 899)], 1, 10),
        ([chat(0, 900)], [chat(30, 899, tokens=None)], 1, 10),
        ([chat(0, 900, tokens=None)], [chat(30, 899, tokens=None)], 1, None),
        ([chat(0, 900, chat(5, 900, tokens=None))], [chat(30, 899)], 1, 10),
        ([chat(0, 900, attrs={ID: "lc_run--1"})], [chat(30, 899, attrs={ID: "r1"})], 1, 10),
        ([chat(0, 900, attrs={ID: "r1"})], [chat(30, 899, model="deployed", attrs={ID: "r1"})], 1, 10),
        (
            [chat(0, 900)],
            [chat(30, 899, tokens=(90, 5), attrs={"llm.token_count.prompt_details.cache_read": 80})],
            1,
            90,
        ),
        ([chat(0, 900), chat(10, 920)], [chat(5, 890), chat(20, 895)], 2, 20),
        ([chat(0, 900), chat(10, 890)], [], 2, 20),
        ([chat(0, 900)], [chat(5, 890), chat(20, 895)], 2, 20),
        ([chat(0, 900)], [chat(5, 50, tokens=None, error="429"), chat(400, 895)], 2, 10),
        ([chat(0, 900)], [chat(30, 899, tokens=(10, 6))], 2, 20),
        ([chat(0, 900)], [chat(30, 899, model="o3")], 2, 20),
        ([chat(0, 900)], [chat(500, 1400)], 2, 20),
        ([chat(0, 900, attrs={ID: "r1"})], [chat(30, 899, attrs={ID: "r2"})], 2, 20),
        ([chat(0, 900, tokens=None)], [chat(30, 100)], 2, 10),
    ],
    ids=[
        *("the usual", "the client's is longer", "rounded times", "only the client has tokens"),
        *("only the framework has tokens", "none has tokens", "also nested", "a made-up id", "the same id"),
        *("one ignores the cache", "parallel and seen twice", "parallel", "parallel, one seen twice"),
        *(
            "a retry",
            "other tokens",
            "another model",
            "staggered",
            "other ids",
            "a short call during a long one",
        ),
    ],
)
def test_model_calls(summary, in_agent, beside, calls, tokens):
    found = summary(in_agent, beside)
    assert (found["model_calls"], found["input_tokens"]) == (calls, tokens)


def test_the_agent_gets_the_tokens_and_cost_that_only_the_client_saw(summary):
    found = summary(
        [chat(0, 900, tokens=None)], [chat(30, 899, tokens=(1000, 0))], [chat(31, 898, tokens=None)]
    )
    assert (found["runs"], found["model_calls"], found["calls_without_cost"]) == (1, 1, 0)
    assert [(row["name"], row["cost"]) for row in found["agents"]] == [("a", pytest.approx(0.0025))]


@pytest.mark.parametrize(
    ("in_agent", "beside", "calls"),
    [
        ([tool("t", 0, 900, call_id="c")], [tool("t", 300, 400, call_id="c")], 1),
        ([tool("t", 0, 900, call_id="c")], [tool("t", 1, 899)], 1),
        ([tool("t", 0, 900, call_id="c")], [tool("t", 1, 899, call_id="d")], 2),
        ([tool("t", 0, 900)], [tool("u", 1, 899)], 2),
        ([tool("t", 0, 900), tool("t", 1, 901)], [tool("t", 2, 899), tool("t", 3, 899)], 2),
    ],
)
def test_tool_calls(summary, in_agent, beside, calls):
    assert summary(in_agent, beside)["tool_calls"] == calls


def test_the_calls_of_two_agents_stay_two(summary):
    assert summary([chat(0, 900)], [agent("b", 20, 950, chat(30, 899))])["model_calls"] == 2


def test_many_parallel_calls_pair_off_with_few_comparisons(summary, monkeypatch):
    chance, compared, are_one = random.Random(0), [], same_calls._are_one
    monkeypatch.setattr(same_calls, "_are_one", lambda *pair: compared.append(1) or are_one(*pair))
    times = [(chance.uniform(0, 100), chance.uniform(200, 8000)) for _ in range(1000)]
    inner = [chat(start + chance.uniform(0, 90), end - chance.uniform(0, 9)) for start, end in times]
    assert summary([chat(*pair) for pair in times], inner)["model_calls"] == 1000
    assert len(compared) < 20_000
