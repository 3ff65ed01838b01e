import asyncio
import contextvars
import re
import sys
from pathlib import Path

import pydantic
import pytest
from autogen_agentchat.base import TaskResult
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_agentchat.tools import AgentTool, TeamTool
from autogen_core import CancellationToken, Image
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.tools import FunctionTool, ImageResultContent, StaticWorkbench, ToolOverride, ToolResult
from PIL import Image as Picture

import samespan
from tests.support import Call, Reply, outline

from .props import QUESTION, calling, weather


def transfer(attributes):
    return attributes.get("gen_ai.transfer.mode"), attributes.get("gen_ai.transfer.target.name")


async def test_parallel_blocking_tools_get_their_span_and_no_other_variable(traced, agent):
    tenant = contextvars.ContextVar("tenant", default="nobody")

    def lookup(city: str) -> str:
        with traced.tracer.start_as_current_span(city):
            return tenant.get()

    both = Reply(calls=[Call("lookup", {"city": city}) for city in ("Oslo", "Bergen")])
    tenant.set("acme")
    result = await agent("guide", both, tools=[lookup]).run(task="hi")
    assert result.messages[-1].content == "nobody\nnobody"
    calls = traced.named("execute_tool lookup")
    assert [[child.name for child in traced.children(call)] for call in calls] == [["Oslo"], ["Bergen"]]


async def test_a_blocking_tool_counts_in_usage_with_no_provider(agent):
    samespan.instrument_autogen()

    def outer() -> str:
        return asyncio.run(FunctionTool(weather, "").run_json({}, CancellationToken()))

    with samespan.usage() as used:
        await agent("guide", calling("outer"), tools=[outer]).run(task="hi")
    assert used.tool_calls == 2


async def test_a_tool_that_calls_a_tool(traced, agent):
    async def outer() -> str:
        return await FunctionTool(weather, "").run_json({}, CancellationToken())

    await agent("guide", calling("outer"), tools=[outer]).run(task="hi")
    assert traced.tree().endswith("\n  execute_tool outer\n    execute_tool weather")


async def test_a_validation_error_inside_a_tool_is_the_tools_own(traced, agent):
    async def parse() -> str:
        return ToolResult.model_validate({}).name

    await agent("guide", calling("parse"), tools=[parse]).run(task="hi")
    assert traced.tree().endswith("execute_tool parse !ValidationError")


async def test_an_unknown_tool_with_malformed_arguments_is_unknown(traced, agent):
    await agent("guide", Reply(calls=[Call("guess", "{")]), tools=[weather]).run(task="hi")
    assert traced.tree().endswith("execute_tool guess !tool_not_found")


def renaming():
    override = ToolOverride(name="sky", description="Look up.")
    return StaticWorkbench([FunctionTool(weather, "Tell the weather.")], tool_overrides={"weather": override})


async def test_a_renamed_tool_has_the_name_that_the_model_knows(traced, agent):
    await agent("guide", calling("sky"), workbench=renaming()).run(task="hi")
    assert traced.tree() == "invoke_agent guide\n  chat guide\n  execute_tool sky"
    assert traced.attributes("execute_tool sky")["gen_ai.tool.description"] == "Look up."


async def test_a_workbench_called_by_code(traced):
    for name in ("sky", "sea"):
        await renaming().call_tool(name)
    assert traced.tree() == "execute_tool sky\nexecute_tool sea !tool_not_found"
    assert traced.attributes("execute_tool sky")["gen_ai.tool.call.result"] == "rain"


async def test_a_workbench_that_retries_and_recovers(traced, agent):
    attempts = iter([0, 1])

    async def flaky() -> float:
        return 1 / next(attempts)

    class Retrying(StaticWorkbench):
        async def call_tool(self, *args, **kwargs):
            await super().call_tool(*args, **kwargs)
            return await super().call_tool(*args, **kwargs)

    await agent("guide", calling("flaky"), workbench=Retrying([FunctionTool(flaky, "")])).run(task="hi")
    assert traced.tree() == "invoke_agent guide\n  chat guide\n  execute_tool flaky"


async def forever() -> str:
    await asyncio.Event().wait()


@pytest.mark.parametrize("method", ["run", "run_json"])
async def test_a_timeout_in_an_override_is_no_cancellation(traced, agent, method):
    async def impatient(self, *args, **kwargs):
        async with asyncio.timeout(0):
            return await getattr(FunctionTool, method)(self, *args, **kwargs)

    tool = type("Impatient", (FunctionTool,), {method: impatient})(forever, "")
    await agent("guide", calling("forever"), tools=[tool]).run(task="hi")
    assert traced.tree().endswith("chat guide\n  execute_tool forever !TimeoutError")


async def test_streaming_methods_that_the_base_classes_lack(traced):
    class Ticker(FunctionTool):
        async def run_json_stream(self, args, cancellation_token, call_id=None):
            yield "rain"

    class Desk(StaticWorkbench):
        async def call_tool_stream(self, name, arguments=None, cancellation_token=None, call_id=None):
            yield ToolResult(name=name, result=[], is_error=True)

    async for _ in Ticker(weather, "").run_json_stream({}, CancellationToken()):
        pass
    async for _ in Desk([]).call_tool_stream("sky"):
        pass
    assert traced.tree() == "execute_tool weather\nexecute_tool sky !tool_error"


async def test_a_token_ends_the_tools_span_although_the_agent_hangs(traced, agent):
    token = CancellationToken()

    async def slow() -> str:
        token.cancel()
        await asyncio.Event().wait()

    run = asyncio.create_task(
        agent("guide", calling("slow"), tools=[slow]).run(task="hi", cancellation_token=token)
    )
    async with asyncio.timeout(20):
        while not traced.named("execute_tool slow"):
            await asyncio.sleep(0.005)
    run.cancel()
    await asyncio.wait([run])
    assert traced.tree() == "invoke_agent guide ~cancelled\n  chat guide\n  execute_tool slow ~cancelled"


async def test_an_agent_as_a_tool(traced, agent):
    expert = AgentTool(agent("expert", calling(), tools=[weather]))
    await agent("guide", calling("expert", task="Rain?"), tools=[expert]).run(task="hi")
    assert traced.tree() == outline("""
        invoke_agent guide
          chat guide
          execute_tool expert
            invoke_agent expert
              chat expert
              execute_tool weather
    """)
    call = traced.attributes("execute_tool expert")
    assert transfer(call) == ("return_to_caller", "expert")
    assert call["gen_ai.tool.call.result"] == "expert: rain"
    assert transfer(traced.attributes("execute_tool weather")) == (None, None)


@pytest.mark.parametrize(("reply", "mark"), [("Rain.", ""), (Reply(status=500), " !500")])
async def test_a_team_as_a_tool(traced, agent, reply, mark):
    tool = TeamTool(
        RoundRobinGroupChat([agent("scout", reply)], name="desk", max_turns=1), "ask", "Ask the desk."
    )
    await agent("guide", calling("ask", task="Rain?"), tools=[tool]).run(task="hi")
    assert traced.tree() == outline(f"""
        invoke_agent guide
          chat guide
          execute_tool ask{mark}
            invoke_workflow desk{mark}
              invoke_agent scout{mark}
                chat scout{mark}
    """)
    assert transfer(traced.attributes("execute_tool ask")) == ("return_to_caller", "desk")


async def test_a_streaming_tool_called_by_code(traced, agent):
    async for _ in AgentTool(agent("expert", "Rain.")).run_json_stream(
        {"task": "Rain?"}, CancellationToken()
    ):
        pass
    assert traced.tree() == "execute_tool expert\n  invoke_agent expert\n    chat expert"
    assert traced.attributes("execute_tool expert")["gen_ai.tool.call.result"] == "expert: Rain."


@pytest.fixture
def mcp():
    return pytest.importorskip("autogen_ext.tools.mcp", reason="AutoGen needs mcp<2", exc_type=ImportError)


def kiosk(mcp):
    script = Path(__file__).parents[3] / "parity" / "mcp_server.py"
    return mcp.StdioServerParams(command=sys.executable, args=[str(script), ""], read_timeout_seconds=60)


async def test_an_mcp_workbench_called_by_code(traced, mcp):
    async with mcp.McpWorkbench(kiosk(mcp)) as workbench:
        for name, item in (("price", "tea"), ("price", "the moon"), ("stock", "tea")):
            await workbench.call_tool(name, {"item": item})
    assert (
        traced.tree()
        == "execute_tool price\nexecute_tool price !tool_error\nexecute_tool stock !tool_not_found"
    )
    assert traced.spans[0].attributes["gen_ai.tool.call.result"] == "tea costs 3"


async def test_mcp_tool_adapters(traced, agent, mcp):
    async with mcp.create_mcp_server_session(kiosk(mcp)) as session:
        await session.initialize()
        both = Reply(calls=[Call("price", {"item": item}) for item in ("tea", "the moon")])
        await agent("guide", both, tools=await mcp.mcp_server_tools(kiosk(mcp), session)).run(task="hi")
    assert traced.tree().endswith("chat guide\n  execute_tool price\n  execute_tool price !tool_error")


async def test_a_generator_is_a_value_like_any_other(traced, agent):
    rows = (row for row in "ab")

    async def query() -> object:
        return rows

    tool = FunctionTool(query, "")
    assert await tool.run_json({}, CancellationToken()) is rows
    assert await tool.run(tool.args_type()(), CancellationToken()) is rows
    assert traced.tree().splitlines() == ["execute_tool query"] * 2
    result = await agent("guide", calling("query"), tools=[tool]).run(task="hi")
    assert result.messages[-1].content == str(rows)


async def test_an_override_that_returns_the_coroutine(traced):
    class Plain(FunctionTool):
        def run_json(self, *args, **kwargs):
            return super().run_json(*args, **kwargs)

    assert await Plain(weather, "").run_json({}, CancellationToken()) == "rain"
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.result"] == "rain"


async def test_leaving_an_agent_tool_at_its_result_is_no_cancellation(traced, agent):
    stream = AgentTool(agent("expert", "Rain.")).run_json_stream({"task": "Rain?"}, CancellationToken())
    while not isinstance(await anext(stream), TaskResult):
        pass
    await stream.aclose()
    assert traced.tree() == "execute_tool expert\n  invoke_agent expert\n    chat expert"
    assert traced.attributes("execute_tool expert")["gen_ai.tool.call.result"] == "expert: Rain."


async def test_a_model_call_in_between_makes_no_tool_unknown(traced, agent, model):
    summarizer = model("summarizer", "So far, rain.")

    class Summarizing(UnboundedChatCompletionContext):
        async def add_message(self, message):
            await super().add_message(message)
            await summarizer.create(QUESTION)

    garbled = Reply(calls=[Call("weather", "{")])
    await agent("guide", garbled, tools=[weather], model_context=Summarizing()).run(task="hi")
    call = traced.attributes("execute_tool weather")
    assert (call["error.type"], call["gen_ai.tool.description"]) == ("invalid_arguments", "Tell the weather.")


class Snapshot(pydantic.BaseModel):
    picture: Image


async def snap() -> Snapshot:
    return Snapshot(picture=Image(Picture.new("RGB", (2, 2))))


class Camera(StaticWorkbench):
    async def call_tool(self, name, **options):
        return ToolResult(name=name, result=[ImageResultContent(content=(await snap()).picture)])


@pytest.mark.parametrize("rounds", [1, 2])
@pytest.mark.parametrize(
    ("kind", "text"), [(Camera, "[Image]"), (StaticWorkbench, '{"picture": {"data": "[Image]"}}')]
)
async def test_an_image_in_a_result_stays_out(traced, agent, kind, text, rounds):
    camera = kind([FunctionTool(snap, "")])
    guide = agent("guide", calling("snap"), "Grey.", workbench=camera, max_tool_iterations=rounds)
    await RoundRobinGroupChat([guide, agent("critic", "Dull.")], max_turns=2).run(task="hi")
    assert traced.attributes("execute_tool snap")["gen_ai.tool.call.result"] == text
    assert "iVBOR" not in traced.exported_text()


async def test_media_from_an_mcp_server_stay_out(traced, mcp):
    from mcp import types

    data = "c2VjcmV0"
    file = types.BlobResourceContents(uri="file:///scan.pdf", mimeType="application/pdf", blob=data)
    resource = types.EmbeddedResource(type="resource", resource=file)

    class Scanner(mcp.StdioMcpToolAdapter):
        async def run(self, args, cancellation_token):
            return [
                types.ImageContent(type="image", data=data, mimeType="image/jpeg"),
                types.AudioContent(type="audio", data=data, mimeType="audio/wav"),
                resource,
            ]

    # This is how McpWorkbench writes a resource.
    async def fetch() -> str:
        return resource.model_dump_json()

    scan = types.Tool(name="scan", inputSchema={"type": "object", "properties": {}})
    for tool in (Scanner(kiosk(mcp), scan), FunctionTool(fetch, "")):
        await tool.run_json({}, CancellationToken())
    results = [span.attributes["gen_ai.tool.call.result"] for span in traced.spans]
    assert [re.findall(r"\[\w+\]", text) for text in results] == [
        ["[Image]", "[Binary]", "[Binary]"],
        ["[Binary]"],
    ]
    assert data not in traced.exported_text()
