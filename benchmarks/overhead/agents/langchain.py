import functools

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool

from benchmarks.overhead import workload
from benchmarks.overhead.workload import SYSTEM, USAGE, find_order, sentence
from examples.scripted_model import NAME

_USAGE = {
    "input_tokens": USAGE.input,
    "output_tokens": USAGE.output,
    "total_tokens": USAGE.input + USAGE.output,
}
_SCHEMAS = [convert_to_openai_tool(find_order)]


class Model(BaseChatModel):
    model_name: str = "m"
    temperature: float = 0.2

    @property
    def _llm_type(self):
        return "in-process"

    @property
    def _identifying_params(self):
        return {"model_name": self.model_name, "temperature": self.temperature}

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=_SCHEMAS)

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        reply = workload.reply(to_question=messages[-1].type == "human")
        calls = [{"id": call.id, "name": call.name, "args": call.arguments} for call in reply.calls]
        message = AIMessage(reply.text or "", tool_calls=calls, usage_metadata=_USAGE)
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(self, messages, stop=None, run_manager=None, **kwargs):
        return self._generate(messages)

    async def _astream(self, messages, stop=None, run_manager=None, **kwargs):
        for piece in workload.stream.pieces():
            yield ChatGenerationChunk(message=AIMessageChunk(piece))


_AGENT = create_agent(Model(), [find_order], system_prompt=SYSTEM, name="support")


@functools.cache
def _openai_agent(url):
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model=NAME, base_url=url, api_key="unused", temperature=0.2)
    return create_agent(model, [find_order], system_prompt=SYSTEM, name="support")


def prepare(history, url=None):
    agent = _openai_agent(url) if url else _AGENT
    earlier = [
        (HumanMessage if role == "user" else AIMessage)(text, id=str(place))
        for place, (role, text) in enumerate(history)
    ]
    state = {"messages": [*earlier, HumanMessage(sentence())]}
    return lambda: agent.ainvoke(state)


def prepare_stream():
    state = {"messages": [HumanMessage(sentence())]}
    return lambda: _AGENT.astream(state, stream_mode="messages")
