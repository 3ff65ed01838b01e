import pytest
from llama_index.core import SummaryIndex
from llama_index.core.tools import BaseTool, FunctionTool, ToolMetadata, ToolOutput

from .props import calling, weather


def test_a_call_by_code_with_positional_arguments(traced):
    assert FunctionTool.from_defaults(weather)("Oslo").content == "Rain."
    assert traced.tree() == "execute_tool weather"
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.arguments"] == {"city": "Oslo"}


def test_only_pythons_refusal_means_invalid_arguments(traced):
    def sky(city: str) -> str:
        return weather()

    for arguments in ({"town": "Oslo"}, {"city": "Oslo"}):
        with pytest.raises(TypeError):
            FunctionTool.from_defaults(sky)(**arguments)
    assert traced.tree() == "execute_tool sky !invalid_arguments\nexecute_tool sky !TypeError"


async def test_a_tool_class_that_only_blocks(traced, agent, model):
    class Oracle(BaseTool):
        metadata = ToolMetadata("Knows.", "oracle")

        def __call__(self, input):
            text = model("big", "Yes.").complete(input).text
            return ToolOutput(content=text, tool_name="oracle", raw_input={}, raw_output=text)

    await agent("guide", calling("oracle", input="Rain?"), "Wet.", tools=[Oracle()]).run("Well?")
    assert "  execute_tool oracle\n    chat big\n  chat guide" in traced.tree()
    assert traced.attributes("execute_tool oracle")["gen_ai.tool.call.id"] == "guide-call-1-1"


def test_predict_and_call(traced, model):
    llm, tools = model("m", calling("weather"), calling("radar")), [FunctionTool.from_defaults(weather)]
    llm.predict_and_call(tools, "Rain?")
    with pytest.raises(KeyError):
        llm.predict_and_call(tools, "Rain?")
    assert traced.tree() == "chat m\nexecute_tool weather\nchat m\nexecute_tool radar !tool_not_found"
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.id"] == "m-call-1-1"


async def test_a_tool_that_ends_the_turn(traced, agent):
    direct = FunctionTool.from_defaults(weather, return_direct=True)
    await agent("guide", calling("weather"), tools=[direct]).run("Well?")
    assert traced.tree() == "invoke_agent guide\n  chat guide\n  execute_tool weather"
    assert "Rain." in repr(traced.attributes("invoke_agent guide")["gen_ai.output.messages"])


def test_a_tools_own_wrong_call_of_the_framework_is_no_fault_of_the_arguments(traced):
    def sky(city: str) -> str:
        return SummaryIndex([]).as_retriever()._retrieve()

    with pytest.raises(TypeError, match="missing"):
        FunctionTool.from_defaults(sky)(city="Oslo")
    assert traced.tree() == "execute_tool sky !TypeError"
