import functools

from agentscope.agent import Agent, InjectionConfig
from agentscope.credential import OpenAICredential
from agentscope.formatter import OpenAIChatFormatter
from agentscope.message import AssistantMsg, TextBlock, ToolCallBlock, UserMsg
from agentscope.model import ChatModelBase, ChatResponse, ChatUsage, OpenAIChatModel
from agentscope.permission import PermissionBehavior, PermissionDecision
from agentscope.state import AgentState
from agentscope.tool import FunctionTool, Toolkit
from pydantic import BaseModel

from benchmarks.overhead import workload
from benchmarks.overhead.workload import SYSTEM, USAGE, find_order, sentence
from examples.scripted_model import NAME

MIDDLEWARES = []


class Parameters(BaseModel):
    temperature: float = 0.2


class Model(ChatModelBase):
    formatter = OpenAIChatFormatter()

    async def _call_api(self, model_name, messages, tools=None, tool_choice=None, **kwargs):
        if self.stream:
            return self._stream()
        reply = workload.reply(to_question=messages[-1].role == "user")
        calls = [ToolCallBlock(id=call.id, name=call.name, input=call.json) for call in reply.calls]
        usage = ChatUsage(input_tokens=USAGE.input, output_tokens=USAGE.output, time=0)
        return ChatResponse(content=calls or [TextBlock(text=reply.text)], is_last=True, usage=usage)

    async def _stream(self):
        for piece in workload.stream.pieces():
            yield ChatResponse(content=[TextBlock(id="text", text=piece)], is_last=False, id="reply")


_ALLOW = PermissionDecision(behavior=PermissionBehavior.ALLOW, message="")
_TOOLKIT = Toolkit(tools=[FunctionTool(find_order, permission=_ALLOW)])
_MODELS = {
    stream: Model(OpenAICredential(api_key="unused"), "m", Parameters(), stream, context_size=10**7)
    for stream in (False, True)
}


@functools.cache
def _openai_model(url):
    login = OpenAICredential(api_key="unused", base_url=url)
    return OpenAIChatModel(login, NAME, OpenAIChatModel.Parameters(temperature=0.2), stream=False)


def _agent(history, model):
    context = [(UserMsg if role == "user" else AssistantMsg)(_NAMES[role], text) for role, text in history]
    return Agent(
        "support",
        SYSTEM,
        model,
        _TOOLKIT,
        middlewares=list(MIDDLEWARES),
        state=AgentState(context=context),
        injection_config=InjectionConfig(inject_runtime_state=False),
    )


_NAMES = {"user": "user", "assistant": "support"}


def prepare(history, url=None):
    agent = _agent(history, _openai_model(url) if url else _MODELS[False])
    question = UserMsg("user", sentence())
    return lambda: agent.reply(question)


def prepare_stream():
    agent, question = _agent([], _MODELS[True]), UserMsg("user", sentence())
    return lambda: agent.reply_stream(question)


def switch_on_built_in(content):
    from agentscope.middleware import TracingMiddleware

    MIDDLEWARES.append(TracingMiddleware())
