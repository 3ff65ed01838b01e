import functools

from agent_framework import Agent, Message, tool
from agent_framework.observability import OBSERVABILITY_SETTINGS, enable_instrumentation
from agent_framework.openai import OpenAIChatCompletionClient

from benchmarks.overhead.workload import SYSTEM, find_order, sentence
from examples.scripted_model import NAME

OBSERVABILITY_SETTINGS.enable_instrumentation = False


def switch_on_built_in(content):
    enable_instrumentation(enable_sensitive_data=content)


def restore_defaults():
    """Its own tracing is on by default, so that is how samespan finds it."""
    enable_instrumentation(enable_sensitive_data=False)


@functools.cache
def _agent(url):
    model = OpenAIChatCompletionClient(NAME, base_url=url, api_key="unused")
    return Agent(
        model, SYSTEM, name="support", tools=[tool(find_order)], default_options={"temperature": 0.2}
    )


def prepare(history, url):
    agent = _agent(url)
    messages = [*(Message(role, [text]) for role, text in history), Message("user", [sentence()])]
    return lambda: agent.run(messages)
