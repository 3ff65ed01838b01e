"""The support agent in Pydantic AI."""

import pydantic_ai
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from . import shop

# Its first run would print a banner into the comparison.
pydantic_ai.BANNER_ENABLED = False


class TellModelOfFailures(AbstractCapability):
    """Most frameworks do this by default."""

    async def on_tool_execute_error(self, ctx, *, call, tool_def, args, error):
        if not isinstance(error, LookupError):
            raise error
        # A `ModelRetry` would reach the model in other words than the other frameworks use.
        return str(error)


def build(endpoint, prompt):
    provider = OpenAIProvider(base_url=endpoint.url, api_key=endpoint.key)
    agent = Agent(
        OpenAIChatModel(endpoint.model, provider=provider, settings=shop.SETTINGS),
        name="support",
        instructions=prompt,
        tools=shop.TOOLS,
        capabilities=[TellModelOfFailures()],
    )

    async def answer(question):
        result = await agent.run(question, usage_limits=UsageLimits(request_limit=shop.MOST_STEPS))
        return result.output

    return answer
