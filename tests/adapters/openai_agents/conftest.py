from importlib.util import find_spec

import pytest

import samespan

collect_ignore_glob = [] if find_spec("agents") else ["*"]


@pytest.fixture
def traced(telemetry):
    """The telemetry of a program with the adapter and content on."""
    samespan.instrument_openai_agents(capture_content="SPAN_AND_EVENT")
    return telemetry


@pytest.fixture
def agent(server):
    """Makes an agent whose model has the agent's name, and gives these replies."""
    from .props import agents, client

    def make(name, *replies, kind=agents.OpenAIChatCompletionsModel, **options):
        server.script(name, *replies)
        return agents.Agent(name, model=kind(name, client(server.url)), **options)

    return make
