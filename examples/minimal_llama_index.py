"""Trace a LlamaIndex agent into traces/. Read the result with `samespan show`."""

import asyncio

import scripted_model
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai_like import OpenAILike

import samespan

samespan.instrument_llama_index()
samespan.record("traces/")


def find_order(order_id: str) -> str:
    """Give the state of an order."""
    return f"Order {order_id} leaves tomorrow."


async def main(url):
    model = OpenAILike(
        model="scripted", api_base=url, api_key="unused", is_chat_model=True, is_function_calling_model=True
    )
    agent = FunctionAgent(
        name="support", llm=model, tools=[find_order], system_prompt="Answer briefly.", streaming=False
    )
    with samespan.session("conversation-1"):
        print(await agent.run("Where is order A-1001?"))


with scripted_model.serve() as url:
    asyncio.run(main(url))
