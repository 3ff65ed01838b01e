"""A tool call passes a dispatcher, which may refuse it, and then the tool itself."""

import asyncio
import contextlib

import pytest

import samespan
from samespan.kit import Ending, Hook, ToolReader, ToolRequest
from tests.support import outline
from tests.support.hooks import hooked


class Tool:
    def __init__(self, name, code):
        self.name, self.code = name, code

    def run(self, call_id=None):
        return self.code()


class Dispatcher:
    def dispatch(self, name, call_id, work):
        return work()


class Requested(ToolReader):
    layer = "requested"

    def start(self, call):
        return ToolRequest(call["call_id"], call["name"], {"city": "Oslo"})

    def result(self, value):
        endings = {"unknown": Ending.not_found(), "refused": Ending.denied(), "waiting": None}
        return endings.get(value, Ending.completed(value))


class Deferred(Requested):
    defers_span = True


class Entered(ToolReader):
    def start(self, call):
        self.description = "Looks it up."
        return ToolRequest(call["call_id"], call.instance.name, {"city": "Oslo"})


@pytest.fixture(params=[Requested, Deferred])
def outer(request, telemetry):
    samespan.configure(capture_content=True)
    with hooked(
        Hook(f"{__name__}:Dispatcher.dispatch", request.param), Hook(f"{__name__}:Tool.run", Entered)
    ):
        yield request.param


def dispatch(work):
    return Dispatcher().dispatch("weather", "call_1", work)


def broken():
    raise KeyError


def test_two_layers_give_one_span_with_what_each_knows(outer, telemetry):
    dispatch(lambda: Tool("weather", lambda: "rain").run("call_1").upper())
    [span] = telemetry.spans
    assert span.attributes["gen_ai.tool.call.id"] == "call_1"
    assert span.attributes["gen_ai.tool.description"] == "Looks it up."
    assert span.attributes["gen_ai.tool.call.result"] == "RAIN"


def test_a_call_that_never_ran_has_a_span(outer, telemetry):
    dispatch(lambda: "unknown")
    dispatch(lambda: "refused")
    unknown, refused = telemetry.spans
    assert unknown.attributes["error.type"] == "tool_not_found"
    assert refused.attributes["samespan.outcome"] == "denied"
    assert "Oslo" in refused.attributes["gen_ai.tool.call.arguments"]


def test_a_deferred_call_that_only_waits_has_no_span(outer, telemetry):
    dispatch(lambda: "waiting")
    assert len(telemetry.spans) == (0 if outer is Deferred else 1)


def test_an_exception_that_the_outer_layer_swallows_still_fails_the_span(outer, telemetry):
    def swallow():
        with contextlib.suppress(KeyError):
            Tool("weather", broken).run("call_1")
        return "Error: something went wrong"

    dispatch(swallow)
    assert telemetry.tree() == "execute_tool weather !KeyError"


@pytest.mark.parametrize(
    ("inside", "outside", "mark"),
    [
        (asyncio.CancelledError, TimeoutError, "!TimeoutError"),
        (asyncio.CancelledError, GeneratorExit, "~cancelled"),
        (KeyError, TimeoutError, "!KeyError"),
        (KeyError, asyncio.CancelledError, "!KeyError"),
    ],
)
def test_only_a_cancellation_gives_way_to_an_outer_failure(outer, telemetry, inside, outside, mark):
    def stop():
        raise inside

    def replace():
        with contextlib.suppress(inside):
            Tool("weather", stop).run("call_1")
        raise outside

    with pytest.raises(outside):
        dispatch(replace)
    assert telemetry.tree() == f"execute_tool weather {mark}"


def test_a_retry_that_works_is_a_success(outer, telemetry):
    def retry():
        with contextlib.suppress(KeyError):
            Tool("weather", broken).run("call_1")
        return Tool("weather", lambda: "rain").run("call_1")

    dispatch(retry)
    assert telemetry.tree() == "execute_tool weather"


def test_a_tool_that_calls_its_namesake_gives_a_second_span(outer, telemetry):
    inner = Tool("weather", lambda: "rain")
    dispatch(lambda: Tool("weather", inner.run).run("call_1"))
    assert telemetry.tree() == outline("""
        execute_tool weather
          execute_tool weather
    """)


def test_a_tool_that_is_not_told_the_id_is_found_by_its_name(outer, telemetry):
    dispatch(Tool("weather", lambda: "rain").run)
    [span] = telemetry.spans
    assert span.attributes["gen_ai.tool.call.id"] == "call_1"


def test_a_call_that_a_tool_dispatches_has_one_span(outer, telemetry):
    Tool("planner", lambda: dispatch(lambda: Tool("weather", lambda: "rain").run("call_1"))).run()
    assert telemetry.tree() == "execute_tool planner\n  execute_tool weather"
