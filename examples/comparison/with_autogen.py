"""The support agent in AutoGen."""

from autogen_agentchat.agents import AssistantAgent
from autogen_core.models import ModelInfo
from autogen_core.tools import FunctionTool
from autogen_ext.models.openai import OpenAIChatCompletionClient

from . import shop

ABILITIES = ModelInfo(
    family="unknown", function_calling=True, vision=False, json_output=False, structured_output=False
)


def build(endpoint, prompt):
    model = OpenAIChatCompletionClient(
        model=endpoint.model,
        base_url=endpoint.url,
        api_key=endpoint.key,
        model_info=ABILITIES,
        temperature=shop.SETTINGS["temperature"],
        # The other frameworks send the limit under this name, and some servers obey only one of the two.
        max_completion_tokens=shop.SETTINGS["max_tokens"],
    )
    tools = [FunctionTool(tool, tool.__doc__) for tool in shop.TOOLS]

    async def answer(question):
        # An agent holds its conversation, so each question gets a new one.
        agent = AssistantAgent(
            "support", model, tools=tools, system_message=prompt, max_tool_iterations=shop.MOST_STEPS
        )
        result = await agent.run(task=question)
        return result.messages[-1].to_text()

    return answer
