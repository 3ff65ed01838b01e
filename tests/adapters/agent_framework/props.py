from importlib import metadata

import pytest
from agent_framework import Message, ResponseStream, tool
from packaging.version import Version

import samespan
from tests.support import Call, Reply

QUESTION = [Message("user", ["Will it rain?"])]
closes_streams = pytest.mark.skipif(not hasattr(ResponseStream, "close"), reason="streams cannot be closed")


def since(release):
    is_older = Version(metadata.version("agent-framework-core")) < Version(release)
    return pytest.mark.skipif(is_older, reason=f"new in Agent Framework {release}")


def calling(name="weather", **arguments):
    return Reply(calls=[Call(name, arguments)])


async def weather(city: str = "Oslo") -> str:
    """Tell the weather."""
    return f"rain in {city}"


def guarded():
    return tool(weather, approval_mode="always_require")


def texts(attributes, direction):
    messages = attributes[f"gen_ai.{direction}.messages"]
    return [part.get("content") for message in messages for part in message["parts"]]


def links_back(later, earlier):
    return [link.context.span_id for link in later.links] == [earlier.context.span_id]


def restart():
    """Forget all that only this process knows."""
    samespan.uninstrument()
    samespan.instrument_agent_framework(capture_content=True)
