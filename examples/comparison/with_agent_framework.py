"""The support agent in Microsoft Agent Framework."""

import logging

from agent_framework import Agent, function_middleware
from agent_framework.openai import OpenAIChatCompletionClient

from . import shop

# It would log each failure of a tool into the comparison.
logging.getLogger("agent_framework").setLevel(logging.CRITICAL)


@function_middleware
async def tell_model_of_failures(context, call_next):
    """By default the framework tells the model only that a tool has failed."""
    try:
        await call_next()
    except LookupError as failure:
        context.result = str(failure)


def build(endpoint, prompt):
    model = OpenAIChatCompletionClient(
        endpoint.model,
        base_url=endpoint.url,
        api_key=endpoint.key,
        function_invocation_configuration={"max_iterations": shop.MOST_STEPS},
    )
    agent = Agent(
        model,
        prompt,
        name="support",
        tools=shop.TOOLS,
        default_options=shop.SETTINGS,
        middleware=[tell_model_of_failures],
    )

    async def answer(question):
        return (await agent.run(question)).messages[-1].text

    return answer
