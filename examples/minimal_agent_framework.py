"""Trace a Microsoft Agent Framework agent into traces/. Read the result with `samespan show`."""

import asyncio

import scripted_model
from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient

import samespan

samespan.instrument_agent_framework()
samespan.record("traces/")


def find_order(order_id: str) -> str:
    """Give the state of an order."""
    return f"Order {order_id} leaves tomorrow."


with scripted_model.serve() as url:
    model = OpenAIChatCompletionClient("scripted", base_url=url, api_key="unused")
    agent = Agent(model, "Answer briefly.", name="support", tools=[find_order])
    with samespan.session("conversation-1"):
        response = asyncio.run(agent.run("Where is order A-1001?"))
    print(response.text)
