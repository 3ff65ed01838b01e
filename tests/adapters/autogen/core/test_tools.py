import pytest
import wrapt
from autogen_core import (
    AgentId,
    CancellationToken,
    DefaultInterventionHandler,
    DropMessage,
    FunctionCall,
    MessageContext,
    RoutedAgent,
    message_handler,
)
from autogen_core.exceptions import MessageDroppedException
from autogen_core.tool_agent import ToolAgent, ToolException
from autogen_core.tools import FunctionTool

import samespan

from .programs import Note, enrol, started

TOOLS = AgentId("tools", "default")


def invert(number: int) -> float:
    return 1 / number


async def with_tools(*handlers):
    runtime = await started(*handlers)
    await ToolAgent.register(runtime, "tools", lambda: ToolAgent("", [FunctionTool(invert, "Divide.")]))
    return runtime


FAILING_CALLS = [
    ("invert", '{"number": 0}', "ZeroDivisionError"),
    ("invert", '{"number": "two"}', "invalid_arguments"),
    ("invert", "{", "invalid_arguments"),
    ("double", "{}", "tool_not_found"),
]


@pytest.mark.parametrize(
    ("name", "arguments", "mark"),
    [("invert", '{"number": 2}', ""), *((name, given, f" !{error}") for name, given, error in FAILING_CALLS)],
)
async def test_a_tool_agent_gives_one_tool_span(traced, name, arguments, mark):
    runtime = await with_tools()
    sending = runtime.send_message(FunctionCall("call-1", arguments, name), TOOLS)
    if mark:
        with pytest.raises(ToolException):
            await sending
    else:
        await sending
        assert traced.attributes("execute_tool invert")["gen_ai.tool.call.result"] == "0.5"
    await runtime.stop()
    assert traced.tree() == f"execute_tool {name}{mark}"
    assert traced.spans[0].attributes["gen_ai.tool.call.id"] == "call-1"


@pytest.mark.parametrize("refusal", [ToolException, MessageDroppedException])
async def test_a_tool_that_a_person_refuses(traced, refusal):
    class Approval(DefaultInterventionHandler):
        async def on_send(self, message, *, message_context, recipient):
            if refusal is ToolException:
                raise ToolException(call_id=message.id, content="No.", name=message.name)
            return DropMessage

    runtime = await with_tools(Approval())
    with pytest.raises(refusal):
        await runtime.send_message(FunctionCall("call-1", '{"number": 2}', "invert"), TOOLS)
    await runtime.stop()
    assert traced.tree() == "execute_tool invert ~denied"
    assert traced.attributes("execute_tool invert")["gen_ai.tool.call.arguments"] == {"number": 2}


@pytest.mark.parametrize(("name", "arguments", "error"), FAILING_CALLS)
async def test_an_uncaught_tool_exception_gives_the_caller_the_tools_error(traced, name, arguments, error):
    class Caller(RoutedAgent):
        @message_handler
        async def call(self, message: Note, ctx: MessageContext) -> None:
            await self.send_message(FunctionCall("call-1", arguments, name), TOOLS)

    runtime = await with_tools()
    await enrol(runtime, Caller, "caller", "")
    with pytest.raises(ToolException):
        await runtime.send_message(Note("go"), AgentId("caller", "default"))
    await runtime.stop()
    assert traced.tree() == f"invoke_agent caller !{error}\n  execute_tool {name} !{error}"
    assert not traced.span("invoke_agent caller").events


async def test_a_tool_run_without_json(traced):
    def lookup(number: int) -> int:
        with traced.tracer.start_as_current_span("query"):
            return number

    tool = FunctionTool(lookup, "Look up.")
    assert await tool.run(tool.args_type()(number=3), CancellationToken()) == 3
    assert traced.tree() == "execute_tool lookup\n  query"
    assert traced.attributes("execute_tool lookup")["gen_ai.tool.call.arguments"] == {"number": 3}
    assert "def lookup" in tool.dump_component().config["source_code"]


@pytest.mark.parametrize("neighbour", [False, True])
async def test_a_blocking_tool_called_through_its_class(telemetry, monkeypatch, neighbour):
    def lookup() -> str:
        with telemetry.tracer.start_as_current_span("query"):
            return "found"

    def count(wrapped, instance, args, kwargs):
        passes.append(instance.name)
        return wrapped(*args, **kwargs)

    passes = []
    if neighbour:
        monkeypatch.setattr(FunctionTool, "run", wrapt.FunctionWrapper(FunctionTool.run, count))
    samespan.instrument_autogen()
    tool = FunctionTool(lookup, "")
    assert await FunctionTool.run(tool, tool.args_type()(), CancellationToken()) == "found"
    assert await tool.run_json({}, CancellationToken()) == "found"
    samespan.uninstrument()
    assert telemetry.tree().splitlines() == ["execute_tool lookup", "  query"] * 2
    assert passes == ["lookup"] * 2 * neighbour
