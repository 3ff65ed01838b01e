"""Trace an agent of the OpenAI Agents SDK into traces/. Read the result with `samespan show`."""

import agents
import scripted_model
from openai import AsyncOpenAI

import samespan

samespan.instrument_openai_agents()
samespan.record("traces/")
# The SDK's own tracing would upload this run to OpenAI.
agents.set_trace_processors([])


@agents.function_tool
def find_order(order_id: str) -> str:
    """Give the state of an order."""
    return f"Order {order_id} leaves tomorrow."


with scripted_model.serve() as url:
    model = agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="unused"))
    agent = agents.Agent("support", instructions="Answer briefly.", model=model, tools=[find_order])
    with samespan.session("conversation-1"):
        result = agents.Runner.run_sync(agent, "Where is order A-1001?")
    print(result.final_output)
