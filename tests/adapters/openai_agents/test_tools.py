import asyncio

import agents
import pytest
from agents.mcp import MCPServer
from mcp.types import CallToolResult, TextContent, Tool

from tests.support import Reply, outline

from .props import BOTH_WAYS, begin_with, calling, tool, whole

PNG = "iVBORw0KGgo" + "A" * 21


def result_of(telemetry, name):
    return telemetry.attributes(f"execute_tool {name}").get("gen_ai.tool.call.result")


def fails_with(error_type, name):
    return f"invoke_agent guide !{error_type}\n  chat guide\n  execute_tool {name} !{error_type}"


@BOTH_WAYS
async def test_an_exception_that_ends_the_run(traced, agent, run):
    def weather() -> str:
        raise LookupError

    with pytest.raises(agents.UserError):
        await run(
            agent("guide", calling("weather"), tools=[tool(weather, failure_error_function=None)]), "hi"
        )
    assert traced.tree() == fails_with("LookupError", "weather")
    assert [span.name for span in traced.spans if span.events] == ["execute_tool weather"]


@BOTH_WAYS
async def test_an_unknown_tool_ends_the_run(traced, agent, run):
    with pytest.raises(agents.ModelBehaviorError):
        await run(agent("guide", calling("forecast")), "hi")
    assert traced.tree() == fails_with("tool_not_found", "forecast")


@BOTH_WAYS
async def test_unfit_arguments_end_the_run(traced, agent, run):
    guide = agent("guide", calling("weather", arguments="{"), tools=[tool(failure_error_function=None)])
    with pytest.raises(agents.ModelBehaviorError):
        await run(guide, "hi")
    assert traced.tree() == fails_with("invalid_arguments", "weather")


async def test_a_timeout(traced, agent):
    async def weather() -> str:
        await asyncio.Event().wait()

    await whole(agent("guide", calling("weather"), "No idea.", tools=[tool(weather, timeout=0.001)]), "hi")
    assert "\n  execute_tool weather !ToolTimeoutError\n" in traced.tree()


async def test_a_tool_made_by_hand_that_calls_another(traced, agent):
    outer = agents.FunctionTool("outlook", "", {}, tool().on_invoke_tool.__call__, strict_json_schema=False)
    await whole(agent("guide", calling("outlook"), "Rain.", tools=[outer]), "hi")
    assert "\n  execute_tool outlook\n    execute_tool weather\n" in traced.tree()
    assert "gen_ai.tool.call.id" not in traced.attributes("execute_tool weather")


async def test_an_image_in_a_result(traced, agent):
    def radar():
        return [
            agents.ToolOutputText(text="now"),
            agents.ToolOutputImage(image_url=f"data:image/png;base64,{PNG}"),
        ]

    await whole(
        agent("guide", calling("radar"), "Rain.", tools=[tool(radar)], kind=agents.OpenAIResponsesModel), "hi"
    )
    assert result_of(traced, "radar") == "now\n[Image]" and PNG not in traced.exported_text()


async def test_a_streamed_agent_as_a_tool_that_fails(traced, agent):
    expert = agent("expert", Reply(status=500)).as_tool("ask", "Ask.", on_stream=lambda event: None)
    await whole(agent("guide", calling("ask", arguments={"input": "hi"}), "No idea.", tools=[expert]), "hi")
    assert traced.tree() == outline("""
        invoke_agent guide
          chat guide
          execute_tool ask !500
            invoke_agent expert !500
              chat expert !500
          chat guide
    """)
    assert traced.attributes("execute_tool ask")["gen_ai.transfer.target.name"] == "expert"


class Kiosk(MCPServer):
    name, connect, cleanup, get_prompt, list_prompts = "kiosk", None, None, None, None

    async def list_tools(self, run_context=None, agent=None):
        return [Tool(name="price", inputSchema={})]

    async def call_tool(self, tool_name, arguments, meta=None):
        if not arguments:
            raise ConnectionResetError
        return CallToolResult(content=[TextContent(type="text", text="3")])


async def test_an_mcp_server_that_is_gone(traced, agent):
    await whole(agent("guide", calling("price"), "No idea.", mcp_servers=[Kiosk()]), "hi")
    assert "\n  execute_tool price !ConnectionResetError\n  chat guide" in traced.tree()


async def test_an_mcp_tool_that_code_calls(traced):
    await Kiosk().call_tool("price", {"item": "tea"})
    assert traced.tree() == "execute_tool price" and result_of(traced, "price") == "3"


async def test_an_mcp_tool_that_a_function_tool_calls(traced, agent):
    async def best_price() -> str:
        await Kiosk().call_tool("price", {"item": "tea"})
        return "3"

    await whole(agent("guide", calling("best_price"), "3.", tools=[tool(best_price)]), "hi")
    assert "\n  execute_tool best_price\n    execute_tool price\n" in traced.tree()


async def test_an_mcp_tool_under_a_longer_name(traced, agent):
    if "include_server_in_tool_names" not in agents.agent.MCPConfig.__annotations__:
        pytest.skip("this version offers tools only under their own names")
    options = {"mcp_servers": [Kiosk()], "mcp_config": {"include_server_in_tool_names": True}}
    await whole(agent("guide", calling("mcp_kiosk__price", arguments={"item": "tea"}), "3.", **options), "hi")
    assert tool_lines(traced) == ["execute_tool mcp_kiosk__price"]


def item(kind, **fields):
    return {"type": f"{kind}_call", "id": "item-1", "call_id": "call-1", "status": "completed", **fields}


SHELL = item("shell", action={"commands": ["ls"]})
PATCH = item("apply_patch", operation={"type": "delete_file", "path": "a.txt"})


@pytest.fixture
def acting(server, agent):
    """Makes an agent whose model first gives this item."""

    def make(first, built_in):
        begin_with(server, first)
        return agent("guide", Reply(), "Done.", kind=agents.OpenAIResponsesModel, tools=[built_in])

    return make


def tool_lines(telemetry):
    return [line.strip() for line in telemetry.tree().splitlines() if "execute_tool" in line]


async def test_the_shell(traced, acting):
    def execute(request):
        with traced.tracer.start_as_current_span("process"):
            return "a.txt"

    await whole(acting(SHELL, agents.ShellTool(executor=execute)), "hi")
    assert "\n  execute_tool shell\n    process\n" in traced.tree()
    found = traced.attributes("execute_tool shell")
    assert found["gen_ai.tool.call.arguments"]["commands"] == ["ls"]
    assert (found["gen_ai.tool.call.id"], found["gen_ai.tool.call.result"]) == ("call-1", "a.txt")


def exits_with_1(request):
    return agents.ShellResult([agents.ShellCommandOutput(outcome=agents.ShellCallOutcome("exit", 1))])


def raises(request):
    raise PermissionError


@pytest.mark.parametrize(
    ("executor", "approves", "ending"),
    [
        (exits_with_1, None, "!tool_error"),
        (raises, None, "!PermissionError"),
        (raises, True, "!PermissionError"),
        (raises, False, "~denied"),
    ],
)
async def test_how_a_shell_call_ends(traced, acting, executor, approves, ending):
    asking = {"needs_approval": approves is not None, "on_approval": lambda *_: {"approve": approves}}
    await whole(acting(SHELL, agents.ShellTool(executor=executor, **asking)), "hi")
    assert tool_lines(traced) == [f"execute_tool shell {ending}"]


class Editor:
    def delete_file(self, operation):
        return "Deleted."


@pytest.mark.parametrize(("decision", "ending"), [("approve", ""), ("reject", " ~denied")])
async def test_a_patch_waits_for_a_person(traced, acting, decision, ending):
    guide = acting(PATCH, agents.ApplyPatchTool(Editor(), needs_approval=True))
    result = await whole(guide, "hi")
    assert traced.tree() == "invoke_agent guide ~paused\n  chat guide"
    getattr(state := result.to_state(), decision)(*result.interruptions)
    await whole(guide, state)
    assert tool_lines(traced) == [f"execute_tool apply_patch{ending}"]
    assert traced.attributes("execute_tool apply_patch")["gen_ai.tool.call.id"] == "call-1"


async def test_the_older_local_shell(traced, acting):
    request = item("local_shell", action={"type": "exec", "command": ["ls"], "env": {}})
    await whole(acting(request, agents.LocalShellTool(lambda request: "a.txt")), "hi")
    assert result_of(traced, "local_shell") == "a.txt"


async def test_a_custom_tool(traced, acting):
    request = item("custom_tool", name="shout", input="rain")
    await whole(acting(request, agents.CustomTool("shout", "Shout.", lambda _, text: text.upper())), "hi")
    assert result_of(traced, "shout") == "RAIN"


async def test_the_computer(traced, acting):
    class Screen(agents.Computer):
        environment, dimensions = "browser", (8, 8)
        click = double_click = scroll = type = wait = move = keypress = drag = None

        def screenshot(self):
            return PNG

    request = item("computer", action={"type": "screenshot"}, pending_safety_checks=[])
    await whole(acting(request, agents.ComputerTool(Screen())), "hi")
    assert result_of(traced, "computer") == "[Image]" and PNG not in traced.exported_text()


async def test_a_hosted_tool_is_part_of_the_model_call(traced, server, agent):
    begin_with(server, item("web_search", action={"type": "search", "query": "rain"}))
    await whole(
        agent("guide", "Rain.", kind=agents.OpenAIResponsesModel, tools=[agents.WebSearchTool()]), "hi"
    )
    assert traced.tree() == "invoke_agent guide\n  chat guide"
    found = traced.attributes("chat guide")
    assert [part["type"] for part in found["gen_ai.output.messages"][0]["parts"]] == [
        "server_tool_call",
        "text",
    ]
    assert [definition["type"] for definition in found["gen_ai.tool.definitions"]] == ["web_search"]
