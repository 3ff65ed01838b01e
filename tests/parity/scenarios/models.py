"""Model calls: settings, endings, users' own models, and the calls that frameworks hide."""

import asyncio
import json

import pydantic

from tests.support import Reply, Usage

from ..expected import Such, agent, answer, chat, reasoning, said, tool
from ..recording import SECONDS
from ..scenario import scenario
from .props import ANSWER, ANSWERED, ASKED, QUESTION, calling, weather

EXCHANGE = {"input.messages": ASKED, "output.messages": ANSWERED}
NO_USAGE = {"usage.input_tokens": None, "usage.output_tokens": None}
THOUGHT = said("think about the thin clouds then")


@scenario(chat(has={"agent.name": None, "request.temperature": None}, content=EXCHANGE))
async def model_alone(stage):
    assert await stage.call(stage.model(ANSWER), QUESTION) == ANSWER


def _first_chunk_is_the_first_word(recording):
    (span,) = recording.telemetry.spans
    waited = span.attributes["gen_ai.response.time_to_first_chunk"]
    assert 0.03 <= waited <= (span.end_time - span.start_time) / 1e9 - 0.01


@scenario(
    chat(has={"request.stream": True, "response.time_to_first_chunk": SECONDS}, content=EXCHANGE),
    also=_first_chunk_is_the_first_word,
)
async def model_alone_streamed(stage):
    model = stage.model(Reply(ANSWER, delay=0.03), stream=True)
    words = []
    async for word in stage.call_streamed(model, QUESTION):
        words.append(word)
        await asyncio.sleep(0.005)
    assert "".join(words) == ANSWER


@scenario(
    chat(
        has={"request.temperature": 0.0, "request.top_p": 0.9, "request.max_tokens": 64, "request.seed": None}
    ),
    chat(has={"request.temperature": 0.7, "request.seed": 7, "request.stop_sequences": ["END"]}),
    modes=("off",),
)
async def request_settings(stage):
    model = stage.model(ANSWER, temperature=0.0, top_p=0.9, max_tokens=64)
    await stage.call(model, QUESTION)
    await stage.call(model, QUESTION, temperature=0.7, seed=7, stop=["END"], frequency_penalty=0.5)


@scenario(
    *[agent(chat(has=NO_USAGE), has={"samespan.total.input_tokens": None, "samespan.total.model_calls": 1})]
    * 2,
    modes=("off",),
)
async def no_usage_reported(stage):
    model = stage.model(Reply(ANSWER, usage=None))
    await stage.ask(stage.agent(model=model), QUESTION)
    await stage.words(stage.agent(model=stage.driver.model(stage.server.url, "m", stream=True)), QUESTION)


def _ends_with(reason, error=None):
    output = {"output.messages": answer(ANSWER, finish=reason)}
    return agent(chat(has={"response.finish_reasons": [reason]}, content=output, error=error), content=output)


@scenario(
    _ends_with("length"), _ends_with("content_filter"), _ends_with("error", "insufficient_system_resource")
)
async def finish_reasons(stage):
    reasons = ["length", "content_filter", "insufficient_system_resource"]
    model = stage.model(*(Reply(ANSWER, finish=reason) for reason in reasons))
    for _ in reasons:
        await stage.ask(stage.agent(model=model), QUESTION)


@scenario(agent(chat(content={"output.messages": answer(reasoning(THOUGHT), ANSWER)})))
async def reasoning_then_answer(stage):
    await stage.ask(stage.agent(Reply(ANSWER, reasoning=THOUGHT, usage=Usage(reasoning=6))), QUESTION)


@scenario(
    agent(chat(), tool(), chat(), content={"output.messages": ANSWERED}),
    verbatim=False,
    differs={"frameworks differ in whether they send reasoning back": ["chat:input.messages"]},
)
async def reasoning_then_tool_streamed(stage):
    await stage.words(stage.agent(calling(reasoning=THOUGHT), ANSWER, tools=[weather], stream=True), QUESTION)


@scenario(chat(content=EXCHANGE), modes=("on",))
async def subclass_calls_super(stage):
    stage.server.script("m", ANSWER)
    assert await stage.call(stage.subclassed_model(stage.server.url, "m"), QUESTION) == ANSWER


@scenario(
    chat(
        model="local",
        has={"usage.input_tokens": 5, "usage.output_tokens": 2, "response.id": None, "response.model": None},
        content={"output.messages": [Such("the answer", lambda m: m["parts"] == ANSWERED[0]["parts"])]},
    )
)
async def own_model_class(stage):
    assert await stage.call(stage.own_model("local", ANSWER), QUESTION) == ANSWER


@scenario(agent(chat(has={"response.id": "m-reply-1", "usage.input_tokens": 30})))
async def sdk_retries_in_one_span(stage):
    model = stage.model(Reply(ANSWER, fail_first=2), retries=2)
    assert await stage.ask(stage.agent(model=model), QUESTION) == ANSWER
    assert len(stage.server.requests) == 3


@scenario(agent(chat(error="503"), chat(model="spare"), content={"output.messages": ANSWERED}))
async def fallback_model(stage):
    guide = stage.agent(Reply(status=503), fallback=stage.model(ANSWER, name="spare"))
    assert await stage.ask(guide, QUESTION) == ANSWER


@scenario(
    chat(has={"samespan.cache.hit": None, "usage.input_tokens": 30}),
    chat(has={"samespan.cache.hit": True, **NO_USAGE}, content=EXCHANGE),
)
async def cache_hit(stage):
    model = stage.cached(stage.model(ANSWER))
    assert [await stage.call(model, QUESTION) for _ in range(2)] == [ANSWER, ANSWER]
    assert len(stage.server.requests) == 1


class Advice(pydantic.BaseModel):
    """What to wear."""

    garment: str


ADVICE = {"garment": said("raincoat")}
HOW_STRUCTURE_IS_ASKED_FOR = {
    "AgentScope forces a tool call where the others send a response format": [
        "input.messages",
        "output.messages",
        "tool.definitions",
        "response.finish_reasons",
    ]
}


@scenario(chat(has={"output.type": "json", "usage.input_tokens": 30}), differs=HOW_STRUCTURE_IS_ASKED_FOR)
async def structured_model_call(stage):
    by_tool = stage.column == "agentscope"
    model = stage.model(
        calling("generate_structured_output", arguments=ADVICE) if by_tool else json.dumps(ADVICE)
    )
    assert await stage.extract(model, QUESTION, Advice) == ADVICE


HAS_ADVICE = {
    "output.messages": [Such("the advice", lambda m: json.loads(m["parts"][0]["content"]) == ADVICE)]
}


@scenario(
    agent(chat(has={"output.type": "json"}), content=HAS_ADVICE),
    differs={"AutoGen writes the parsed answer out again": ["invoke_agent:output.messages"]},
)
async def structured_agent_answer(stage):
    by_tool = stage.column == "agentscope"
    reply = calling("GenerateStructuredOutput", arguments=ADVICE) if by_tool else json.dumps(ADVICE)
    assert await stage.ask_for(stage.agent(reply, output=Advice), QUESTION, Advice) == ADVICE


@scenario(agent(chat(error="400"), chat(), content={"output.messages": ANSWERED}))
async def agent_retries_in_a_new_span(stage):
    assert await stage.ask(stage.agent(Reply(status=400), ANSWER, attempts=2), QUESTION) == ANSWER
