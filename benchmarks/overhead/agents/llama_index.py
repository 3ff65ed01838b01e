import functools

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai_like import OpenAILike

from benchmarks.overhead.workload import SYSTEM, find_order, sentence
from examples.scripted_model import NAME

_TOOL = FunctionTool.from_defaults(find_order, description=find_order.__doc__)


@functools.cache
def _agent(url):
    model = OpenAILike(
        model=NAME,
        api_base=url,
        api_key="unused",
        temperature=0.2,
        context_window=128_000,
        is_chat_model=True,
        is_function_calling_model=True,
    )
    return FunctionAgent(name="support", llm=model, tools=[_TOOL], system_prompt=SYSTEM, streaming=False)


def prepare(history, url):
    agent, question = _agent(url), sentence()
    earlier = [ChatMessage(text, role=role) for role, text in history]

    async def run():
        return await agent.run(question, chat_history=earlier)

    return run
