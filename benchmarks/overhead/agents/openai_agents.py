import functools

import agents
from openai import AsyncOpenAI

from benchmarks.overhead.workload import SYSTEM, find_order, sentence
from examples.scripted_model import NAME

# The SDK's tracing stays on, as the peers read it. Its default processor would upload to OpenAI.
agents.set_trace_processors([])


@functools.cache
def _agent(url):
    return agents.Agent(
        "support",
        instructions=SYSTEM,
        model=agents.OpenAIChatCompletionsModel(NAME, AsyncOpenAI(base_url=url, api_key="unused")),
        model_settings=agents.ModelSettings(temperature=0.2),
        tools=[agents.function_tool(find_order)],
    )


def prepare(history, url):
    agent = _agent(url)
    messages = [{"role": role, "content": text} for role, text in (*history, ("user", sentence()))]
    return lambda: agents.Runner.run(agent, messages)
