import asyncio
import functools
import os
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import samespan
from tests.support import Reply, Usage, outline

TASKS = [{"id": "a", "input": "x", "expected": "X"}, {"id": 2, "input": "y", "expected": "Z"}]
ONE = TASKS[:1]
CORRECT = {"correct": lambda task, output: output == task["expected"]}


async def shout(text):
    await asyncio.sleep(0)
    return text.upper()


async def shout_in_pieces(text):
    for piece in (text.upper(), ""):
        yield piece


def call_model(input_tokens=10, output_tokens=2):
    with samespan.model_call("m") as call:
        call.record(input_tokens=input_tokens, output_tokens=output_tokens)


def exported_scores(telemetry):
    """By the candidate and task of the span that each judges."""
    spans = {span.context.span_id: span.attributes for span in telemetry.roots}
    return sorted(
        (spans[log.span_id]["candidate"], spans[log.span_id]["task"], *log.attributes.values())
        for log in telemetry.logs
    )


@pytest.mark.parametrize(
    "candidate",
    [
        str.upper,
        shout,
        functools.partial(shout),
        lambda text: shout(text),
        lambda text: asyncio.run(shout(text)),
        lambda text: (letter for letter in text.upper()),
        shout_in_pieces,
    ],
    ids=["sync", "async", "partial", "returns a coroutine", "own loop", "stream", "async stream"],
)
def test_each_kind_of_candidate(evaluate, candidate):
    result = evaluate(iter(TASKS), {"c": candidate}, scorers=CORRECT)
    assert [(one.task, one.output, one.scores) for one in result.tries] == [
        ("a", "X", {"correct": 1}),
        ("2", "Y", {"correct": 0}),
    ]
    assert (result.scores, result.interrupted) == ({"c": {"correct": 0.5}}, False)


def test_each_try_is_one_run_in_a_session_of_its_own(evaluate, telemetry):
    def two_agents(text):
        samespan.agent("first")(call_model)()
        with ThreadPoolExecutor() as pool:
            pool.submit(samespan.agent("second")(call_model)).result()
        return text.upper()

    @samespan.agent
    def around():
        with samespan.session("outer", attributes={"version": "2"}), samespan.usage() as used:
            return evaluate(TASKS, {"two": two_agents, "none": shout}, CORRECT, repeats=2), used

    result, used = around()
    _, *runs = telemetry.roots
    assert {f"{run.context.trace_id:032x}" for run in runs} == {one.run_id for one in result.tries}
    assert len({run.attributes["session.id"] for run in runs} - {"outer"}) == len(runs) == 8
    assert all(run.parent is None and run.attributes["version"] == "2" for run in runs)
    tree = """
        invoke_workflow two
          invoke_agent first
            chat m
          invoke_agent second
            chat m
    """
    assert telemetry.tree().count(outline(tree)) == 4
    assert {span.attributes["candidate"] for span in telemetry.named("chat m")} == {"two"}
    assert Counter(exported_scores(telemetry)) == {
        (name, task, "correct", value): 2 for name in ("two", "none") for task, value in (("a", 1), ("2", 0))
    }
    assert (used.model_calls, telemetry.attributes("invoke_agent around")["samespan.total.model_calls"]) == (
        8,
        0,
    )


def test_candidates_take_turns_and_who_goes_first_rotates():
    result = samespan.evaluate(TASKS, dict.fromkeys("pqr", str), repeats=3)
    order = "".join(one.candidate for one in result.tries)
    assert order == "pqrqrp" + "qrprpq" + "rpqpqr"


def test_a_candidate_cannot_change_the_next_one_s_input():
    def chat(state):
        state["messages"].append("reply")
        return len(state["messages"])

    result = samespan.evaluate([{"id": 1, "input": {"messages": ["hi"]}}], {"a": chat, "b": chat})
    assert [one.output for one in result.tries] == [2, 2]


def test_a_scorer_cannot_change_the_task_for_later_tries():
    def found(task, output):
        task["expected"].remove(output)
        return not task["expected"]

    result = samespan.evaluate(
        [{"id": 1, "input": "x", "expected": ["x"]}], {"a": str, "b": str}, {"s": found}
    )
    assert result.scores == {"a": {"s": 1}, "b": {"s": 1}}


def test_an_input_that_contains_itself():
    tree = {"children": []}
    tree["children"].append({"parent": tree})
    (one,) = samespan.evaluate([{"id": 1, "input": tree}], {"c": lambda given: given}).tries
    assert one.output["children"][0]["parent"] is one.output is not tree


def test_an_exit_in_a_candidate_s_own_task_fails_only_that_try():
    async def leave():
        sys.exit(3)

    async def agent(text):
        await asyncio.gather(leave())

    result = samespan.evaluate(ONE, {"exits": agent, "next": shout}, CORRECT)
    assert [(type(one.error), one.output) for one in result.tries] == [(SystemExit, None), (type(None), "X")]


@pytest.mark.parametrize("error", [KeyError, StopIteration, TimeoutError, SystemExit, asyncio.CancelledError])
def test_a_candidate_that_raises_fails_and_scores_0(evaluate, telemetry, error):
    def broken(text):
        raise error("private")

    result = evaluate(ONE, {"broken": broken, "fine": shout}, {"always": lambda task, output: 1})
    assert [type(one.error) for one in result.tries] == [error, type(None)]
    assert exported_scores(telemetry) == [("broken", "a", "always", 0), ("fine", "a", "always", 1)]
    assert f"invoke_workflow broken !{error.__name__}" in telemetry.tree()
    assert "private" not in telemetry.exported_text()


@pytest.mark.parametrize("error", [KeyError, SystemExit, asyncio.CancelledError])
def test_an_async_candidate_that_raises(evaluate, error):
    async def broken(text):
        raise error

    assert [type(one.error) for one in evaluate(TASKS, {"broken": broken}).tries] == [error, error]


def test_timeouts(evaluate, telemetry):
    release, cleaned_up = threading.Event(), []

    @samespan.agent
    async def waits(text):
        try:
            await asyncio.sleep(30)
        finally:
            cleaned_up.append(text)

    hangs = samespan.agent("hangs")(lambda text: release.wait(30))
    try:
        result = evaluate(ONE, {"sync": hangs, "async": waits, "quick": str.upper}, CORRECT, timeout=0.3)
    finally:
        release.set()
    assert [type(one.error) for one in result.tries] == [TimeoutError, TimeoutError, type(None)]
    assert [one.scores["correct"] for one in result.tries] == [0, 0, 1]
    assert cleaned_up == ["x"]
    assert "invoke_workflow sync !TimeoutError\n  invoke_agent hangs ~cancelled" in telemetry.tree()
    assert "invoke_workflow async !TimeoutError\n  invoke_agent waits ~cancelled" in telemetry.tree()


def test_an_answer_that_comes_too_late_does_not_count():
    async def blocks(text):
        time.sleep(0.05)
        return "X"

    async def ignores_cancellation(text):
        try:
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            return "X"

    result = samespan.evaluate(ONE, {"a": blocks, "b": ignores_cancellation}, CORRECT, timeout=0.02)
    assert [(one.output, one.scores["correct"]) for one in result.tries] == [(None, 0), (None, 0)]


def test_as_many_run_at_once_as_asked(evaluate):
    together, threads = threading.Barrier(40, timeout=20), set()

    def meets(text):
        threads.add(threading.current_thread())
        together.wait()

    result = evaluate(TASKS, {"c": meets}, repeats=40, concurrency=40)
    assert [one.error for one in result.tries] == [None] * 80
    assert len(threads) == 40


def test_by_default_sync_code_stays_in_the_calling_thread():
    threads = []

    def note(*arguments):
        threads.append(threading.current_thread())

    samespan.evaluate(ONE, {"c": note}, {"s": note})
    assert threads == [threading.current_thread()] * 2


def test_async_code_has_one_loop_over_all_evaluations():
    async def loop(text):
        return asyncio.get_running_loop()

    results = [samespan.evaluate(TASKS, {"c": loop}, concurrency=count) for count in (1, 2)]
    (used,) = {one.output for result in results for one in result.tries}
    assert used.is_running()


async def test_aevaluate_uses_the_caller_s_loop():
    async def loop(text):
        return asyncio.get_running_loop()

    assert (await samespan.aevaluate(ONE, {"c": loop})).tries[0].output is asyncio.get_running_loop()


def test_an_evaluation_inside_an_async_candidate():
    async def outer(text):
        return samespan.evaluate(ONE, {"inner": shout}).tries[0].output

    assert samespan.evaluate(ONE, {"outer": outer}, CORRECT).scores == {"outer": {"correct": 1}}


def test_what_scorers_give(evaluate, telemetry, caplog):
    async def explained(task, output):
        return 0.5, "half right"

    samespan.configure(capture_content=True)
    scorers = {
        "raises": lambda task, output: task["private"],
        "nan": lambda task, output: float("nan"),
        "skips": lambda task, output: None,
        "label": lambda task, output: "polite",
        "explained": explained,
        "by itself": lambda task, output: samespan.score("extra", 3),
    }
    (one,) = evaluate(ONE, {"c": str.upper}, scorers).tries
    assert one.scores == {"label": "polite", "explained": 0.5}
    assert (one.error, list(one.scorer_errors)) == (None, ["raises", "nan"])
    assert exported_scores(telemetry) == [
        ("c", "a", "explained", 0.5, "half right"),
        ("c", "a", "extra", 3),
        ("c", "a", "label", "polite"),
    ]
    assert "'raises' gave no score: it raised KeyError" in caplog.text and "private" not in caplog.text
    run = telemetry.attributes("invoke_workflow c")
    assert [run[f"gen_ai.{side}.messages"][0]["parts"][0]["content"] for side in ("input", "output")] == [
        "x",
        "X",
    ]


def test_a_failed_try_scores_0_unless_the_scorer_gives_only_labels(evaluate, telemetry):
    tasks = [{"id": place, "input": given} for place, given in enumerate([0, 1, 0, 2, 0])]
    scorers = {
        "number": lambda *_: 1,
        "label": lambda *_: "polite",
        "mixed": lambda task, output: "unsure" if output == 1 else 1,
        "silent": lambda *_: None,
    }
    result = evaluate(tasks, {"c": lambda given: 1 / given}, scorers)
    zeros = {"number": 0, "mixed": 0, "silent": 0}
    assert [one.scores for one in result.tries if one.error] == [zeros] * 3
    exported = [name for _, _, name, value in exported_scores(telemetry) if value == 0]
    assert sorted(exported) == sorted([*zeros] * 3)


@pytest.mark.parametrize("traced", [False, True])
def test_a_judge_s_calls_are_not_the_candidate_s(evaluate, server, request, traced):
    from openai import OpenAI

    telemetry = request.getfixturevalue("telemetry") if traced else None
    client = OpenAI(base_url=server.url, api_key="unused")
    server.script("answerer", Reply("X", usage=Usage(30, 5)))
    server.script("judge", Reply("1", usage=Usage(700, 1)))
    samespan.instrument_model_clients()
    judged_at = []

    def ask(model, text):
        reply = client.chat.completions.create(model=model, messages=[{"role": "user", "content": text}])
        return reply.choices[0].message.content

    @samespan.agent
    def judge(task, output):
        judged_at.append(time.time_ns())
        if traced:
            telemetry.tracer.start_span("another library's").end()
        return int(ask("judge", output))

    result = evaluate(ONE, {"c": functools.partial(ask, "answerer")}, {"judged": judge})
    (one,) = result.tries
    assert (one.scores, one.model_calls, one.input_tokens, one.output_tokens) == ({"judged": 1}, 1, 30, 5)
    assert (result.scorer_usage.model_calls, result.scorer_usage.input_tokens) == (1, 700)
    if traced:
        assert telemetry.tree() == "invoke_workflow c\n  chat answerer"
        assert telemetry.span("invoke_workflow c").end_time <= judged_at[0]
        assert {point.attributes.get("gen_ai.request.model") for point in telemetry.points()} >= {"judge"}
    else:
        assert one.run_id is None


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("way", ["plain", "timeout", "async"])
def test_ctrl_c_keeps_what_has_finished(telemetry, way, is_async):
    release = threading.Event()

    def press():
        threading.Timer(0.05, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()

    def in_sync(text):
        if text == "y":
            press()
            release.wait(30)
        return "X"

    async def in_async(text):
        if text == "y":
            press()
            await asyncio.sleep(30)
        return "X"

    arguments = TASKS, {"c": in_async if is_async else in_sync}, CORRECT
    # A job that a shell starts in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if way == "async":
            result = asyncio.run(samespan.aevaluate(*arguments, repeats=5))
        else:
            result = samespan.evaluate(*arguments, repeats=5, timeout=60 if way == "timeout" else None)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        release.set()
        signal.signal(signal.SIGINT, before)
    assert "Interrupted after 1 of 10 tries." in str(result) and result.interrupted
    assert telemetry.tree() == "invoke_workflow c\ninvoke_workflow c ~cancelled"
    assert exported_scores(telemetry) == [("c", "a", "correct", 1)]


def test_a_candidate_can_stop_the_evaluation(evaluate, telemetry):
    class Abort(BaseException):
        pass

    def raises(error):
        async def candidate(text):
            raise error

        return {"c": candidate}

    assert evaluate(TASKS, raises(KeyboardInterrupt), repeats=9).interrupted
    with pytest.raises(Abort):
        evaluate(TASKS, raises(Abort), repeats=9)
    assert len(telemetry.spans) <= 6


async def test_the_caller_s_cancellation_goes_through(telemetry):
    async def waits(text):
        await asyncio.sleep(30)

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(samespan.aevaluate(TASKS, {"c": waits}, CORRECT, concurrency=2), 0.1)
    assert telemetry.tree().splitlines() == ["invoke_workflow c ~cancelled"] * 2
    assert not telemetry.logs and asyncio.all_tasks() == {asyncio.current_task()}


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_progress_bar_only_on_a_terminal(monkeypatch, capsys):
    samespan.evaluate(TASKS, {"c": str})
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TERM", "xterm")
    reader, writer = os.openpty()
    with (
        open(reader, "rb", buffering=0) as screen,
        open(writer, "w") as terminal,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", terminal)
        samespan.evaluate(TASKS, {"c": str})
        shown = b""
        while not shown.endswith(b" \r"):
            shown += screen.read(4096)
    assert b"[############------------] 1/2 tries" in shown and b"2/2 tries" in shown
