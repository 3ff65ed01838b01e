"""Trace a Pydantic AI agent into traces/. Read the result with `samespan show`."""

import scripted_model
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import samespan

samespan.instrument_pydantic_ai()
samespan.record("traces/")


def find_order(order_id: str) -> str:
    """Give the state of an order."""
    return f"Order {order_id} leaves tomorrow."


with scripted_model.serve() as url:
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="unused"))
    agent = Agent(model, name="support", instructions="Answer briefly.", tools=[find_order])
    with samespan.session("conversation-1"):
        result = agent.run_sync("Where is order A-1001?")
    print(result.output)
