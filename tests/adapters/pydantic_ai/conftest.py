from importlib.util import find_spec

import pytest

import samespan

collect_ignore_glob = [] if find_spec("pydantic_ai") and find_spec("openai") else ["test_*.py"]


@pytest.fixture
def traced(telemetry):
    """The telemetry of a program with the adapter and content on."""
    samespan.instrument_pydantic_ai(capture_content=True)
    return telemetry


@pytest.fixture
def model(server):
    """Makes a real model class for the model of this name, which gives these replies."""
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def make(*replies, name="m", kind=OpenAIChatModel, **options):
        server.script(name, *replies)
        client = AsyncOpenAI(base_url=server.url, api_key="unused", max_retries=0)
        return kind(name, provider=OpenAIProvider(openai_client=client), **options)

    return make


@pytest.fixture
def agent(model):
    """Makes the agent `guide` on the model `m`."""
    from pydantic_ai import Agent

    return lambda *replies, **options: Agent(model(*replies), **{"name": "guide", **options})
