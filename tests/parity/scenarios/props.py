"""The lines and tools that many scenarios share."""

import asyncio

from tests.support import Call, Reply

from ..expected import agent, answer, chat, message, said, tool
from ..stage import SYSTEM

QUESTION, ANSWER = said("is it raining in Oslo?"), said("take an umbrella")
OSLO, FORECAST = {"city": said("Oslo")}, said("rain until noon")
ASKED, ANSWERED = [message("user", QUESTION)], answer(ANSWER)
PROMPT = [message("system", SYSTEM), *ASKED]
ONE_TOOL = agent(chat(), tool(), chat())

ERROR_WORDING = {"each framework tells the model of a failure in its own words": ["chat:input.messages"]}


async def weather(city: str) -> str:
    """Tell the weather in a city."""
    return FORECAST


def calling(*names, arguments=OSLO, **more):
    return Reply(calls=[Call(name, arguments) for name in names or ["weather"]], **more)


async def use_one_tool(stage, function=weather, arguments=OSLO, **options):
    guide = stage.agent(calling(function.__name__, arguments=arguments), ANSWER, tools=[function], **options)
    assert await stage.ask(guide, QUESTION) == ANSWER


async def cancel(work, when):
    task = asyncio.create_task(work)
    await when
    task.cancel()
    await asyncio.wait([task])
