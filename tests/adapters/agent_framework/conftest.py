import warnings
from importlib.util import find_spec

import pytest

import samespan

collect_ignore_glob = [] if find_spec("agent_framework_openai") else ["test_*.py"]


@pytest.fixture
def traced(telemetry):
    """The telemetry of a program with the adapter and content on."""
    samespan.instrument_agent_framework(capture_content=True)
    return telemetry


@pytest.fixture
async def model(server):
    """Makes a real client whose model of this name gives these replies."""
    from agent_framework.openai import OpenAIChatCompletionClient
    from openai import AsyncOpenAI

    warnings.filterwarnings("ignore", ".*is experimental")
    async with AsyncOpenAI(base_url=server.url, api_key="unused", max_retries=0) as sdk:

        def make(name, *replies, kind=OpenAIChatCompletionClient, **options):
            server.script(name, *replies)
            return kind(name, async_client=sdk, **options)

        yield make


@pytest.fixture
def agent(model):
    """Makes an agent whose model has the agent's name."""
    from agent_framework import Agent

    return lambda name, *replies, **options: Agent(model(name, *replies), name=name, **options)
