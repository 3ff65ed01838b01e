import re
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from inline_snapshot import snapshot
from rich.cells import cell_len

from samespan_analysis.analyses.dataflow.provenance import starting_point
from samespan_analysis.analyses.diagnose.survey import survey
from samespan_analysis.analyses.diff import difference
from samespan_analysis.analyses.why import explain
from samespan_analysis.present.terminal.diagnose import print_survey
from samespan_analysis.present.terminal.diff import print_difference
from samespan_analysis.present.terminal.lines import id_width
from samespan_analysis.present.terminal.show import print_runs
from samespan_analysis.present.terminal.why import print_explanation
from tests.analysis.builders import agent, chat, run, runs_of, span, tool, write
from tests.analysis.shapes import tangles, tower, turn

GOOD, BAD = "a1" + "0" * 29 + "1", "a2" + "0" * 29 + "2"


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def numbered(root):
    for number, node in enumerate([root, *root.children], 1):
        node.span_id = f"{number:02x}" * 8
    return root


@pytest.fixture
def traces(tmp_path):
    good = turn(("weather", {"city": "Oslo"}, "Rain."), answer="Take a coat.")
    bad = turn(("weather", {"city": "Oslo"}, ""), answer="Wear shorts.")
    runs = run(numbered(good), trace_id=GOOD, session="s1"), run(numbered(bad), trace_id=BAD, at=1000)
    return write(tmp_path / "t.jsonl", *runs)


def every_command(name, path):
    for arguments in (
        ["show", name],
        ["show", name, "--content"],
        ["why", name],
        ["diff", name, "last"],
        ["diagnose"],
    ):
        yield [*arguments, path]


def test_show(samespan, traces):
    assert samespan("show", "a1", traces, "--content").out == snapshot("""\
Run a1000000000000000000000000000001  ok
invoke_agent guide · agentscope · 2026-05-28 20:26:40 UTC · session s1
30.0 ms · 2 model calls · 1 tool call · 20 → 10 tokens · $0.000150

span                              time  tokens  0                        30.0 ms
010101 invoke_agent guide      30.0 ms          ────────────────────────────────
       │ in: Plan a trip.
       │ out: Take a coat.
020202 ├ chat gpt-4o           10.0 ms    10→5  ███████████
       │   in: Plan a trip.
       │   out: weather({"city": "Oslo"})
030303 ├ execute_tool weather  10.0 ms                     ██████████
       │   in: {"city": "Oslo"}
       │   out: Rain.
040404 └ chat gpt-4o           10.0 ms    10→5                       ███████████
           in: Rain.
           out: Take a coat.
█ on the critical path   ─ open, while the time counts for another span

Critical path
   20.0 ms  66.7%  model gpt-4o ×2
   10.0 ms  33.3%  tool weather
""")


def test_show_one_span_in_full(samespan, traces):
    assert samespan("show", "a1", traces, "--span", "04").out == snapshot("""\
Run a1000000000000000000000000000001  ok
invoke_agent guide · agentscope · 2026-05-28 20:26:40 UTC · session s1
30.0 ms · 2 model calls · 1 tool call · 20 → 10 tokens · $0.000150

span                   time  tokens  0                                   10.0 ms
040404 chat gpt-4o  10.0 ms    10→5  ███████████████████████████████████████████
█ on the critical path   ─ open, while the time counts for another span

Critical path
   10.0 ms   100%  model gpt-4o

Input
  user
    Plan a trip.
  assistant, tool_call
    weather({"city": "Oslo"})
  tool, tool_call_response
    Rain.

Output
  assistant
    Take a coat.
""")


def test_why(samespan, traces):
    assert samespan("why", "a2", traces).out == snapshot("""\
Run a2000000000000000000000000000002  ok
invoke_agent guide · agentscope · 2026-05-28 20:26:41 UTC
30.0 ms · 2 model calls · 1 tool call · 20 → 10 tokens · $0.000150

010101 agent guide
         Wear shorts.

Fed by, nearest first
040404 model gpt-4o                                → 010101 inferred from text
         Wear shorts.
030303 tool weather                                → 040404 tool call id
         (empty)
020202 model gpt-4o                                → 040404 tool call id
         weather({"city": "Oslo"})

Findings on the way
030303 an empty result of tool weather was used
       It returned nothing for {"city": "Oslo"}, and model gpt-4o went on with:
       Wear shorts.
       Try: Return words, such as "no match" or "saved", so that the model does
       not fill the gap.
""")


def test_diff(samespan, traces):
    assert samespan("diff", "a1", "a2", traces).out == snapshot("""\
A a1000000000000000000000000000001  ok
invoke_agent guide · agentscope · 2026-05-28 20:26:40 UTC · session s1
30.0 ms · 2 model calls · 1 tool call · 20 → 10 tokens · $0.000150

B a2000000000000000000000000000002  ok
invoke_agent guide · agentscope · 2026-05-28 20:26:41 UTC
30.0 ms · 2 model calls · 1 tool call · 20 → 10 tokens · $0.000150

The runs part at tool weather, where the output differs.

                                                                     A         B
~ agent guide                                                  30.0 ms   30.0 ms
    output A: Take a coat.
    output B: Wear shorts.
    model gpt-4o                                               10.0 ms   10.0 ms
~   tool weather  ← first difference                           10.0 ms   10.0 ms
      output A: Rain.
      output B: (empty)
~   model gpt-4o                                               10.0 ms   10.0 ms
      input A: Rain.
      input B: (empty)
      output A: Take a coat.
      output B: Wear shorts.
~ changed   - only in A   + only in B
""")


def test_diagnose(samespan, traces):
    assert samespan("diagnose", traces).out == snapshot("""\
2 runs, 0 failed: 1 problem found

warning an empty result of tool weather was used
  empty_result, in 1 run
  It returned nothing for {"city": "Oslo"}, and model gpt-4o went on with: Wear
  shorts.
    run a2000000000000000000000000000002  span 0303030303030303
  Try: Return words, such as "no match" or "saved", so that the model does not
  fill the gap.

To look closer: samespan why RUN [SOURCE] --span SPAN
""")


def test_show_as_json(samespan, traces):
    shown = samespan("show", "a1", traces, "--json").json
    assert shown["spans"][2] == snapshot(
        {
            "run_id": "a1000000000000000000000000000001",
            "trace_id": "a1000000000000000000000000000001",
            "span_id": "0303030303030303",
            "parent_id": "0101010101010101",
            "name": "execute_tool weather",
            "kind": "tool",
            "status": "ok",
            "error_type": None,
            "start_ms": 10.0,
            "duration_ms": 10.0,
            "agent": "guide",
            "model": None,
            "tool": "weather",
            "input_tokens": None,
            "output_tokens": None,
            "cost": None,
            "calls_without_tokens": 0,
            "calls_without_cost": 0,
            "attributes": {
                "samespan.framework.name": "agentscope",
                "gen_ai.conversation.id": "s1",
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "weather",
                "gen_ai.tool.call.id": "guide-0-0",
                "gen_ai.tool.call.arguments": {"city": "Oslo"},
                "gen_ai.tool.call.result": "Rain.",
            },
            "depth": 1,
        }
    )
    assert [(one["span_id"][:2], one["start_ms"], one["duration_ms"]) for one in shown["critical_path"]] == [
        ("02", 0, 10),
        ("03", 10, 10),
        ("04", 20, 10),
    ]


@pytest.mark.parametrize(
    ("naming", "chosen"),
    [(["A1"], GOOD), (["last"], BAD), (["last", "--session", "s1"], GOOD), (["a", "--session", "s1"], GOOD)],
)
def test_ways_to_name_a_run(samespan, traces, naming, chosen):
    assert samespan("show", naming[0], traces, *naming[1:], "--json").json["run"]["trace_id"] == chosen


@pytest.mark.parametrize(
    ("naming", "cause"),
    [
        (["a"], "a"),
        (["ff"], "ff"),
        ([""], "names no run"),
        (["traces/"], "names no run"),
        (["a", "--agent", "guide"], "more than one"),
        (["a2", "--session", "s1"], "filters"),
        (["last", "--status", "failed"], "filters"),
        (["a1", "--span", "0"], "more than one span"),
        (["a1", "--span", "ff"], "no span"),
    ],
)
def test_a_name_that_fits_no_single_run_gets_one_line(samespan, traces, naming, cause):
    result = samespan("why", naming[0], traces, *naming[1:])
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_diagnose_takes_filters_or_one_run(samespan, traces):
    assert samespan("diagnose", traces, "--session", "s1", "--json").json["problems"] == []
    one = samespan("diagnose", traces, "--trace", "a2", "--json").json
    assert (one["runs"], len(one["problems"])) == (1, 1)
    assert samespan("diagnose", traces, "--agent", "nobody").out == "No run passes the filters.\n"


def test_without_content_each_command_says_what_it_could_not_do(samespan, tmp_path):
    path = write(tmp_path / "t.jsonl", run(turn(("t", {}, ""), content=False)))
    for arguments in list(every_command("last", path))[1:]:
        assert "capture_content=True" in samespan(*arguments).out


def test_why_follows_a_span_link_into_another_run(samespan, tmp_path):
    paused = agent("a", 0, 10, chat(0, 10), outcome="paused")
    resumed = agent("a", 0, 10, tool("pay", 0, 10), links=[(GOOD, paused.span_id), ("f" * 32, "f" * 16)])
    path = write(tmp_path / "t.jsonl", run(paused, trace_id=GOOD), run(resumed, trace_id=BAD, at=99))
    found = samespan("why", BAD, path, "--json").json
    assert [(feed["span"]["trace_id"], feed["span"]["kind"], feed["basis"]) for feed in found["fed_by"]] == [
        (BAD, "tool", "order"),
        (GOOD, "agent", "span_link"),
        (GOOD, "model", "order"),
    ]
    assert found["unfollowed_links"] == [{"trace_id": "f" * 32, "span_id": "f" * 16}]
    assert f"In run {GOOD}" in samespan("why", BAD, path).out


def test_trace_text_stays_text_and_inside_80_columns(samespan, tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    nasty = "[/x][red]\x1b]0;t\x07\x1b[2J\x9b\r\u202e" + "汉字" * 60
    root = turn(*[(nasty, {nasty: nasty}, nasty)] * 3, name=nasty, task=nasty, answer=nasty)
    root.children[-1].error = root.error = root.children[-1].message = nasty
    path = write(
        tmp_path / "t.jsonl", run(root, trace_id=BAD, session=nasty, framework=nasty), run(turn(), at=9)
    )
    for arguments in [*every_command(BAD, path), ["show", BAD, path, "--span", root.children[-1].span_id]]:
        coloured = samespan(*arguments).out
        text = re.sub(r"\x1b\[[\d;]*m", "", coloured)
        assert coloured != text
        assert "[/x][red]" in text
        assert not set(text) & set("\x1b\x07\x9b\r\u202e")
        assert max(map(cell_len, text.splitlines())) <= 80
        assert samespan(*arguments, "--json").out.replace("\n", "").isprintable()


def test_a_long_tree_hides_minor_plumbing_unless_asked(samespan, tmp_path):
    noise = [span("ping", n, n + 0.1) for n in range(30)]
    kept = span("lost", 30, 30.1, error="404"), span("query", 40, 60), chat(60, 100)
    path = write(tmp_path / "t.jsonl", run(agent("a", 0, 100, *noise, *kept)))
    folded = samespan("show", "last", path).out
    assert re.findall(r"[├└] (\w+)", folded) == ["lost", "query", "chat"]
    assert "30 minor spans" in folded
    assert samespan("show", "last", path, "--all").out.count("├ ping") == 30


def test_a_request_inside_a_call_counts_for_the_call(samespan, tmp_path):
    path = write(tmp_path / "t.jsonl", run(chat(0, 10, chat(0, 10, span("POST", 1, 9)))))
    assert samespan("show", "last", path).out.endswith("Critical path\n   10.0 ms   100%  model gpt-4o\n")


def test_a_tree_deeper_than_python_can_recurse(samespan, tmp_path):
    height = sys.getrecursionlimit() + 200
    path = write(tmp_path / "t.jsonl", run(tower(height, error="KeyError")))
    results = [samespan(*arguments) for arguments in every_command("last", path)]
    assert [result.code for result in results] == [0] * 5
    assert f"{height - 1} deep └ exec" in results[0].out
    assert "tool base failed with KeyError" in results[-1].out


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(tangles(), tangles())
def test_any_tangle_of_spans_can_be_explained(capsys, spans, others):
    trace, other = runs_of(spans)[0], runs_of(others)[-1]
    print_runs([trace], None, None, with_content=True, every_span=False)
    tree = capsys.readouterr().out
    assert all(tree.count(f"\n{span.span_id[: id_width(trace.spans)]} ") == 1 for span in trace.spans)
    found = explain([trace], starting_point(trace), lambda trace_id: [trace], pytest.fail)
    sources = [feed.link.source for feed in found.feeds]
    assert len({found.start, *sources}) == len(sources) + 1
    assert difference(trace, runs_of(spans)[0]).parting is None
    print_explanation(found, 30)
    print_difference(trace, other, difference(trace, other))
    print_survey(survey([trace, other]))
    assert max(map(cell_len, (tree + capsys.readouterr().out).splitlines())) <= 80
