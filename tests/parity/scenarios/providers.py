"""Each provider, through every framework that ships a client for it."""

from dataclasses import dataclass, field

import pytest

from tests.support import Gate, Reply, Usage

from ..expected import Such, agent, answer, chat, reasoning, said, tool, tool_call
from ..recording import PORT, SECONDS
from ..scenario import scenario
from .props import ANSWER, ASKED, FORECAST, OSLO, PROMPT, QUESTION, calling, weather

THOUGHT = said("think about the thin clouds then")
USAGE = Usage(input=90, output=25, cache_read=64, cache_write=10, reasoning=9)


@dataclass(frozen=True)
class Provider:
    name: str
    breakdowns: tuple = ("cache_read.input", "reasoning.output")
    """The ones that its protocol has a field for."""
    has_ids: bool = True
    endings: tuple = ("length", "content_filter")
    settings: dict = field(default_factory=lambda: {"temperature": 0.5, "max_tokens": 2048})
    differs: dict = field(default_factory=dict)


PROVIDERS = {
    "openai": Provider("openai"),
    "responses": Provider("openai"),
    # LangChain's Azure client raises on a filtered reply.
    "azure": Provider("azure.ai.openai", endings=("length",)),
    "anthropic": Provider(
        "anthropic",
        ("cache_read.input", "cache_write.input"),
        settings={"max_tokens": 2048},
        differs={"AutoGen always sends a temperature, and AgentScope never": ["request.temperature"]},
    ),
    "dashscope": Provider("dashscope"),
    "deepseek": Provider("deepseek"),
    "ollama": Provider("ollama", (), has_ids=False, endings=("length",)),
    "gemini": Provider("gcp.gemini"),
}
INVENTED_IDS = {
    "the provider gives a call no id, so each framework makes one up": [
        "tool.call.id",
        "chat:input.messages",
        "chat:output.messages",
    ]
}


def _chat(provider, stream, number, finish, content):
    breakdowns = {"cache_read.input": 64, "cache_write.input": 10, "reasoning.output": 9}
    has = {
        "provider.name": provider.name,
        "request.stream": stream or None,
        **{f"request.{key}": value for key, value in provider.settings.items()},
        "response.time_to_first_chunk": SECONDS if stream else None,
        "response.id": f"m-reply-{number}" if provider.has_ids else None,
        "response.model": "m-0613",
        "response.finish_reasons": [finish],
        "usage.input_tokens": 90,
        "usage.output_tokens": 25,
        **{f"usage.{key}_tokens": n if key in provider.breakdowns else None for key, n in breakdowns.items()},
        "server.address": "127.0.0.1",
        "server.port": PORT,
    }
    return chat(has=has, content=content)


def _add_conversation(key, provider, stream):
    call = tool_call("m-call-1-1", "weather", OSLO)
    if not provider.has_ids:
        call = Such("the call", lambda part: (part["name"], part["arguments"]) == ("weather", OSLO))
    asks = {"input.messages": PROMPT, "output.messages": answer(call, finish="tool_call")}
    answers = {"output.messages": answer(reasoning(THOUGHT), ANSWER)}

    @scenario(
        agent(
            _chat(provider, stream, 1, "tool_call", asks),
            tool(content={"tool.call.arguments": OSLO, "tool.call.result": FORECAST}),
            _chat(provider, stream, 2, "stop", answers),
        ),
        name=f"{key}_{'streamed' if stream else 'whole'}",
        differs=provider.differs if provider.has_ids else INVENTED_IDS,
    )
    async def converse(stage):
        replies = calling(usage=USAGE), Reply(ANSWER, reasoning=THOUGHT, usage=USAGE)
        model = stage.model(*replies, provider=key, stream=stream, **provider.settings)
        guide = stage.agent(model=model, tools=[weather])
        if stream:
            assert "".join(await stage.words(guide, QUESTION)).endswith(ANSWER)
        else:
            assert await stage.ask(guide, QUESTION) == ANSWER


def _add_endings(key, provider):
    @scenario(
        *(chat(has={"response.finish_reasons": [reason]}) for reason in provider.endings),
        chat(
            error="400",
            has={"provider.name": provider.name, "server.port": PORT, "usage.input_tokens": None},
            content={"input.messages": ASKED, "output.messages": None},
        ),
        name=f"{key}_endings",
        differs=provider.differs,
    )
    async def end_badly(stage):
        replies = [Reply(ANSWER, finish=reason) for reason in provider.endings]
        refusal = Reply(status=400, error=said("bad prompt"))
        model = stage.model(*replies, refusal, provider=key, **provider.settings)
        for _ in replies:
            await stage.call(model, QUESTION)
        with pytest.raises(Exception, match="bad prompt"):
            await stage.call(model, QUESTION)


def _add_closed_stream(key, provider):
    @scenario(
        agent(
            chat(outcome="cancelled", has={"provider.name": provider.name, "request.stream": True}),
            outcome="cancelled",
        ),
        name=f"{key}_stream_closed_early",
        differs=provider.differs,
        modes=("on",),
    )
    async def leave(stage):
        model = stage.model(Reply(ANSWER, stream_gate=Gate()), provider=key, stream=True, **provider.settings)
        await stage.leave_at_first_word(stage.agent(model=model), QUESTION)


for _key, _provider in PROVIDERS.items():
    _add_conversation(_key, _provider, stream=False)
    _add_conversation(_key, _provider, stream=True)
    _add_endings(_key, _provider)
    _add_closed_stream(_key, _provider)
