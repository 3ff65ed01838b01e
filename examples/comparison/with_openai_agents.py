"""The support agent in the OpenAI Agents SDK."""

import agents
from openai import AsyncOpenAI

from . import shop

# The SDK's own tracing would upload each run to OpenAI.
agents.set_trace_processors([])


def _tell_model(context, error):
    """By default the SDK tells the model only that a tool has failed."""
    return str(error)


def build(endpoint, prompt):
    client = AsyncOpenAI(base_url=endpoint.url, api_key=endpoint.key)
    settings = agents.ModelSettings(
        temperature=shop.SETTINGS["temperature"],
        # The other frameworks send the limit under this name, and some servers obey only one of the two.
        extra_args={"max_completion_tokens": shop.SETTINGS["max_tokens"]},
    )
    agent = agents.Agent(
        "support",
        instructions=prompt,
        model=agents.OpenAIChatCompletionsModel(endpoint.model, client),
        model_settings=settings,
        tools=[
            agents.function_tool(tool, strict_mode=False, failure_error_function=_tell_model)
            for tool in shop.TOOLS
        ],
    )

    async def answer(question):
        return (await agents.Runner.run(agent, question, max_turns=shop.MOST_STEPS)).final_output

    return answer
