from importlib import metadata

import pytest

import samespan

if not list(metadata.distributions(name="llama-index-llms-openai-like")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def traced(telemetry):
    """The telemetry of a program with the adapter and content on."""
    samespan.instrument_llama_index(capture_content=True)
    return telemetry


@pytest.fixture
def model(server):
    """Makes a real client whose model of this name gives these replies."""
    from llama_index.llms.openai_like import OpenAILike

    def make(name, *replies, kind=OpenAILike, **settings):
        server.script(name, *replies)
        defaults = {"api_base": server.url, "api_key": "unused", "max_retries": 0}
        defaults |= {"is_chat_model": True, "is_function_calling_model": True}
        return kind(model=name, **defaults | settings)

    return make


@pytest.fixture
def agent(model):
    """Makes an agent whose model has the agent's name."""
    from llama_index.core.agent.workflow import FunctionAgent

    def make(name, *replies, kind=FunctionAgent, **options):
        return kind(name=name, llm=model(name, *replies), **{"description": f"The {name}."} | options)

    return make
