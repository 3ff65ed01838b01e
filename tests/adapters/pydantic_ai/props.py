"""The lines, tools and ways to run an agent that the tests share."""

import asyncio

from pydantic import BaseModel
from pydantic_ai import Agent, ModelRequest

from tests.support import Call, Reply

QUESTION = [ModelRequest.user_text_prompt("Rain?")]
ONE_TOOL = "invoke_agent guide\n  chat m\n  execute_tool weather\n  chat m"


class Advice(BaseModel):
    """What to wear."""

    garment: str


def weather(city: str = "Oslo") -> str:
    """Tell the weather in a city."""
    return f"Rain in {city}."


def calling(*names, **arguments):
    return Reply(calls=[Call(name, arguments) for name in names or ["weather"]])


def texts(telemetry, span, direction):
    messages = telemetry.attributes(span)[f"gen_ai.{direction}.messages"]
    return [part.get("content") for message in messages for part in message["parts"]]


def _nothing():
    pass


async def run(agent, meanwhile=_nothing, **options):
    return (await agent.run("Rain?", **options)).output


async def run_stream(agent, meanwhile=_nothing, **options):
    async with agent.run_stream("Rain?", **options) as result:
        meanwhile()
        async for _ in result.stream_output(debounce_by=None):
            meanwhile()
        output = await result.get_output()
        meanwhile()
    return output


async def run_stream_events(agent, meanwhile=_nothing, **options):
    async with agent.run_stream_events("Rain?", **options) as events:
        async for event in events:
            meanwhile()
            last = event
    return last.result.output


async def iterate(agent, meanwhile=_nothing, **options):
    async with agent.iter("Rain?", **options) as turn:
        async for _ in turn:
            meanwhile()
    return turn.result.output


async def iterate_streams(agent, meanwhile=_nothing, **options):
    async with agent.iter("Rain?", **options) as turn:
        async for node in turn:
            if Agent.is_model_request_node(node) or Agent.is_call_tools_node(node):
                async with node.stream(turn.ctx) as events:
                    meanwhile()
                    async for _ in events:
                        meanwhile()
                    meanwhile()
            meanwhile()
    return turn.result.output


async def in_a_thread(work):
    def with_a_loop():
        with asyncio.Runner() as runner:
            runner.get_loop()
            return work()

    return await asyncio.to_thread(with_a_loop)


async def run_sync(agent, meanwhile=_nothing, **options):
    return await in_a_thread(lambda: agent.run_sync("Rain?", **options).output)


async def run_stream_sync(agent, meanwhile=_nothing, **options):
    def work():
        with agent.run_stream_sync("Rain?", **options) as result:
            for _ in result.stream_output(debounce_by=None):
                meanwhile()
            return result.get_output()

    return await in_a_thread(work)


WAYS = [run, run_sync, run_stream, run_stream_sync, run_stream_events, iterate, iterate_streams]
