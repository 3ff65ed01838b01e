import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pydantic
import pytest

pytest.importorskip("langchain")

from langchain.agents import create_agent, middleware
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import InjectedState, ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

import samespan
from tests.support import Call, Reply

from .props import ASK, CALLING, assert_tree, texts, values, weather

ARGUMENTS, RESULT = "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"


def around(tool_span):
    return f"invoke_agent\n  chat m\n  execute_tool {tool_span}\n  chat m"


async def test_state_and_runtime_are_no_arguments(telemetry, scripted, call):
    @tool("weather")
    def knowing(city: str, runtime: ToolRuntime, state: Annotated[dict, InjectedState]) -> str:
        """Tell the weather."""
        return "wet"

    await call(create_agent(scripted(CALLING, "Rain."), [knowing]), "invoke", ASK)
    assert telemetry.attributes("execute_tool weather")[ARGUMENTS] == {"city": "Oslo"}


async def test_raising_tool_fails_the_agent_by_default(telemetry, scripted, call):
    @tool("weather")
    def broken(city: str) -> str:
        """Tell the weather."""
        raise OSError(city)

    with pytest.raises(OSError, match="Oslo"):
        await call(create_agent(scripted(CALLING), [broken]), "invoke", ASK)
    assert_tree(telemetry, "invoke_agent !OSError\n  chat m\n  execute_tool weather !OSError")
    assert [len(span.events) for span in telemetry.spans] == [0, 0, 1]


def test_invalid_arguments_that_nothing_handles(telemetry):
    graph = StateGraph(MessagesState).add_node(ToolNode([weather], handle_tool_errors=False))
    request = AIMessage("", tool_calls=[{"id": "1", "name": "weather", "args": {}}])
    with pytest.raises(Exception, match="city"):
        graph.add_edge(START, "tools").compile().invoke({"messages": [request]})
    assert_tree(telemetry, "invoke_workflow !invalid_arguments\n  execute_tool weather !invalid_arguments")


@pytest.mark.parametrize(("failures", "label"), [(1, "weather"), (9, "weather !OSError")])
async def test_retries_of_a_tool_are_one_call(telemetry, scripted, call, failures, label):
    tries = []

    @tool("weather")
    def flaky(city: str) -> str:
        """Tell the weather."""
        tries.append(city)
        if len(tries) <= failures:
            raise OSError(city)
        return "wet"

    retry = middleware.ToolRetryMiddleware(max_retries=1, initial_delay=0, jitter=False)
    await call(create_agent(scripted(CALLING, "Rain."), [flaky], middleware=[retry]), "invoke", ASK)
    assert len(tries) == 2
    assert_tree(telemetry, around(label))


@pytest.mark.parametrize(
    ("status", "runs", "label", "result"),
    [
        ("error", False, "weather ~denied", None),
        ("success", False, "weather", "instead"),
        ("success", True, "weather", "instead"),
        ("error", True, "weather !tool_error", None),
    ],
)
def test_middleware_has_the_last_word(telemetry, scripted, status, runs, label, result):
    @middleware.wrap_tool_call
    def intervene(request, handler):
        if runs:
            handler(request)
        return ToolMessage("instead", tool_call_id=request.tool_call["id"], status=status)

    create_agent(scripted(CALLING, "Rain."), [weather], middleware=[intervene]).invoke(ASK)
    assert_tree(telemetry, around(label))
    assert telemetry.attributes("execute_tool weather").get(RESULT) == result


def test_tool_that_passes_its_call_on(telemetry, scripted):
    @tool("weather")
    def outer(city: str, runtime: ToolRuntime):
        """Tell the weather."""
        return weather.invoke(
            {"type": "tool_call", "id": runtime.tool_call_id, "name": "", "args": {"city": city}}
        )

    create_agent(scripted(CALLING, "Rain."), [outer]).invoke(ASK)
    assert_tree(telemetry, around("weather\n    execute_tool weather"))


def test_tool_whose_result_is_the_answer(telemetry, scripted):
    create_agent(scripted(CALLING), [weather.model_copy(update={"return_direct": True})]).invoke(ASK)
    assert texts(telemetry, "invoke_agent", "output") == ["Oslo is wet"]


async def test_structured_answer_by_a_tool_call(telemetry, scripted, call):
    class Advice(pydantic.BaseModel):
        garment: str

    replies = [Reply(calls=[Call("Advice", arguments)]) for arguments in ({}, {"garment": "coat"})]
    await call(create_agent(scripted(*replies), response_format=ToolStrategy(Advice)), "invoke", ASK)
    assert_tree(telemetry, around("Advice !invalid_arguments") + "\n  execute_tool Advice")
    assert texts(telemetry, "invoke_agent", "output") == ['{"garment":"coat"}']


class Budget(middleware.ModelCallLimitMiddleware):
    pass


@pytest.mark.parametrize(
    ("kind", "ending", "error"),
    [
        (Budget, "end", ""),
        (Budget, "error", " !ModelCallLimitExceededError"),
        (middleware.ToolCallLimitMiddleware, "end", ""),
        (middleware.ToolCallLimitMiddleware, "error", " !ToolCallLimitExceededError"),
    ],
)
async def test_call_limits(telemetry, scripted, call, kind, ending, error):
    agent = create_agent(scripted(CALLING), [weather], middleware=[kind(run_limit=1, exit_behavior=ending)])
    with pytest.raises(Exception, match="limit") if error else contextlib.nullcontext():
        await call(agent, "invoke", ASK)
    refused = "" if kind is Budget else "\n  chat m\n  execute_tool weather ~denied"
    assert_tree(telemetry, f"invoke_agent{error} ~limit\n  chat m\n  execute_tool weather{refused}")


async def test_model_retries(telemetry, scripted, call):
    retry = middleware.ModelRetryMiddleware(initial_delay=0, jitter=False)
    await call(create_agent(scripted(Reply(status=503), "Rain."), middleware=[retry]), "invoke", ASK)
    assert_tree(telemetry, "invoke_agent\n  chat m !503\n  chat m")


def test_a_summary_that_keeps_tool_results_does_not_repeat_their_calls(telemetry, scripted):
    summary = middleware.SummarizationMiddleware(
        scripted("They met.", name="brief"), trigger=("messages", 5), keep=("messages", 2)
    )
    create_agent(scripted(CALLING, CALLING, "Rain."), [weather], middleware=[summary]).invoke(ASK)
    assert_tree(telemetry, around("weather") + "\n  execute_tool weather\n  chat brief\n  chat m")
    assert values(telemetry, "samespan.total.input_tokens")[0] == 120


def test_tool_that_middleware_runs_in_a_bare_thread_is_one_call(telemetry, scripted):
    @middleware.wrap_tool_call
    def with_deadline(request, handler):
        with ThreadPoolExecutor() as pool:
            return pool.submit(handler, request).result(timeout=30)

    create_agent(scripted(CALLING, "Rain."), [weather], middleware=[with_deadline]).invoke(ASK)
    assert_tree(telemetry, around("weather"))


@pytest.mark.parametrize(("answers", "mark"), [(False, "!TimeoutError"), (True, "!tool_error")])
async def test_a_timeout_in_middleware_is_no_cancellation(telemetry, scripted, answers, mark):
    deadline = asyncio.timeout(None)

    @tool("weather")
    async def slow(city: str) -> str:
        """Tell the weather."""
        deadline.reschedule(0)
        await asyncio.Event().wait()

    @middleware.wrap_tool_call
    async def impatient(request, handler):
        with contextlib.suppress(TimeoutError if answers else ()):
            async with deadline:
                return await handler(request)
        return ToolMessage("Too slow.", tool_call_id=request.tool_call["id"], status="error")

    with contextlib.suppress(TimeoutError):
        await create_agent(scripted(CALLING, "Sorry."), [slow], middleware=[impatient]).ainvoke(ASK)
    assert f"  execute_tool weather {mark}" in telemetry.tree().splitlines()


def test_tool_under_an_operation_of_the_middleware_is_one_call(telemetry, scripted):
    @middleware.wrap_tool_call
    def audit(request, handler):
        return samespan.workflow("audit")(lambda: handler(request))()

    create_agent(scripted(CALLING, "Rain."), [weather], middleware=[audit]).invoke(ASK)
    assert_tree(
        telemetry, "invoke_agent\n  chat m\n  invoke_workflow audit\n    execute_tool weather\n  chat m"
    )


async def test_tool_that_middleware_starts_after_answering_still_ends(telemetry, scripted):
    jobs, answered = [], asyncio.Event()

    async def later(request, handler):
        await answered.wait()
        await handler(request)

    @middleware.wrap_tool_call
    async def in_background(request, handler):
        jobs.append(asyncio.create_task(later(request, handler)))
        return ToolMessage("Started.", tool_call_id=request.tool_call["id"])

    await create_agent(scripted(CALLING, "Soon."), [weather], middleware=[in_background]).ainvoke(ASK)
    answered.set()
    await asyncio.gather(*jobs)
    assert list(filter(None, values(telemetry, RESULT))) == ["Started.", "Oslo is wet"]


def test_result_that_a_node_writes_as_a_dict(telemetry, scripted):
    @middleware.after_model(can_jump_to=["model"])
    def from_cache(state, runtime):
        for request in state["messages"][-1].tool_calls:
            result = {"role": "tool", "content": "Still wet.", "tool_call_id": request["id"]}
            return {"messages": [result], "jump_to": "model"}
        return None

    create_agent(scripted(CALLING, "Rain."), [weather], middleware=[from_cache]).invoke(ASK)
    assert_tree(telemetry, around("weather"))
    assert telemetry.attributes("execute_tool weather")[RESULT] == "Still wet."


def test_result_that_a_command_holds_as_a_dict(telemetry, scripted):
    @tool("weather")
    def commanding(city: str, runtime: ToolRuntime):
        """Tell the weather."""
        result = {"role": "tool", "content": "Wet.", "tool_call_id": runtime.tool_call_id}
        return Command(update={"messages": [result]})

    create_agent(scripted(CALLING, "Rain."), [commanding]).invoke(ASK)
    assert telemetry.attributes("execute_tool weather")[RESULT] == "Wet."
