"""The support agent in Microsoft Agent Framework."""

from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient

from . import shop


def build(endpoint, prompt):
    model = OpenAIChatCompletionClient(
        endpoint.model,
        base_url=endpoint.url,
        api_key=endpoint.key,
        # The other frameworks also tell the model why a tool failed.
        function_invocation_configuration={
            "max_iterations": shop.MOST_STEPS,
            "include_detailed_errors": True,
        },
    )
    agent = Agent(model, prompt, name="support", tools=shop.TOOLS, default_options=shop.SETTINGS)

    async def answer(question):
        return (await agent.run(question)).messages[-1].text

    return answer
