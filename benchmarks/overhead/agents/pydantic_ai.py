import functools

import pydantic_ai
from pydantic_ai import Agent, InstrumentationSettings, ModelRequest, ModelResponse, TextPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.overhead.workload import SYSTEM, find_order, sentence
from examples.scripted_model import NAME

# With the banner goes its check for a newer version.
pydantic_ai.BANNER_ENABLED = False


def switch_on_built_in(content):
    Agent.instrument_all(InstrumentationSettings(include_content=content))


@functools.cache
def _agent(url):
    provider = OpenAIProvider(base_url=url, api_key="unused")
    model = OpenAIChatModel(NAME, provider=provider, settings={"temperature": 0.2})
    return Agent(model, name="support", instructions=SYSTEM, tools=[find_order])


def prepare(history, url):
    earlier = [
        ModelRequest.user_text_prompt(text) if role == "user" else ModelResponse([TextPart(text)])
        for role, text in history
    ]
    agent, question = _agent(url), sentence()
    return lambda: agent.run(question, message_history=earlier)
