"""Tools and models that fail, and runs that reach their limit."""

import asyncio
from urllib.parse import urlsplit

import pytest

from tests.support import Gate, Reply, refusing_url

from ..drivers import is_older
from ..expected import agent, chat, said, tool
from ..recording import PORT
from ..scenario import scenario
from .props import ANSWER, ANSWERED, ERROR_WORDING, OSLO, QUESTION, calling, use_one_tool, weather

TROUBLE = said("the station is down, write to ops@example.com")
REDACTED_TROUBLE = said("the station is down, write to [REDACTED:email]")


def _handled(failed_tool):
    return agent(chat(), failed_tool, chat(), content={"output.messages": ANSWERED})


def _message_is_kept_but_redacted(recording):
    if recording.mode == "on":
        (event,) = recording.telemetry.span("execute_tool weather").events
        assert event.attributes["exception.message"] == REDACTED_TROUBLE


class StationDown(Exception):
    pass


async def _raising(city: str) -> str:
    """Tell the weather in a city."""
    raise StationDown(TROUBLE)


_raising.__name__ = "weather"


@scenario(
    _handled(tool(error="StationDown", content={"tool.call.arguments": OSLO})),
    differs=ERROR_WORDING,
    never=("ops@example.com",),
    verbatim=False,
    also=_message_is_kept_but_redacted,
)
async def tool_raises(stage):
    await use_one_tool(stage, _raising)


@scenario(_handled(tool(error="ValueError")), differs=ERROR_WORDING)
async def blocking_tool_raises_from_a_cause(stage):
    def weather(city: str) -> str:
        """Tell the weather in a city."""
        try:
            return {}[city]
        except KeyError as cause:
            raise ValueError(city) from cause

    await use_one_tool(stage, weather)


@scenario(
    agent(chat(), tool(error="StationDown"), tool(name="clock"), chat()),
    differs=ERROR_WORDING,
    verbatim=False,
)
async def one_of_two_parallel_tools_raises(stage):
    async def clock(city: str) -> str:
        """Tell the time in a city."""
        await asyncio.sleep(0.01)
        return said("noon")

    guide = stage.agent(calling("weather", "clock"), ANSWER, tools=[_raising, clock])
    assert await stage.ask(guide, QUESTION) == ANSWER


@scenario(_handled(tool(error="tool_error")), differs=ERROR_WORDING)
async def tool_returns_an_error(stage):
    guide = stage.agent(calling(), ANSWER, tools=[stage.failing_tool(said("closed today"))])
    assert await stage.ask(guide, QUESTION) == ANSWER


@scenario(
    _handled(
        tool(
            name="forecast",
            error="tool_not_found",
            has={"tool.call.id": "m-call-1-1", "tool.description": None},
            content={"tool.call.arguments": OSLO},
        )
    ),
    differs=ERROR_WORDING,
)
async def unknown_tool(stage):
    assert await stage.ask(stage.agent(calling("forecast"), ANSWER, tools=[weather]), QUESTION) == ANSWER


def _misfit(arguments):
    has = {"tool.description": weather.__doc__}
    return tool(error="invalid_arguments", has=has, content={"tool.call.arguments": arguments})


MISSING, MISTYPED = {"town": said("Oslo")}, {"city": [said("Oslo")]}


@scenario(agent(chat(), _misfit(MISSING), chat(), _misfit(MISTYPED), chat()), differs=ERROR_WORDING)
async def arguments_do_not_fit(stage):
    guide = stage.agent(calling(arguments=MISSING), calling(arguments=MISTYPED), ANSWER, tools=[weather])
    assert await stage.ask(guide, QUESTION) == ANSWER


@scenario(agent(chat(), tool(error="invalid_arguments"), chat()), differs=ERROR_WORDING, verbatim=False)
async def malformed_arguments(stage):
    malformed = '{"city": "' + OSLO["city"] + '",,}'
    await stage.ask(stage.agent(calling(arguments=malformed), ANSWER, tools=[weather]), QUESTION)


@scenario(
    agent(
        chat(),
        tool(),
        chat(error="429", has={"response.id": None}, content={"output.messages": None}),
        error="429",
        has={"samespan.total.model_calls": 2, "samespan.total.input_tokens": 30},
        content={"output.messages": None},
    ),
    never=("ops@example.com",),
)
async def provider_refuses_the_second_call(stage):
    with pytest.raises(Exception, match="ops@example"):
        await stage.ask(stage.agent(calling(), Reply(status=429, error=TROUBLE), tools=[weather]), QUESTION)


@scenario(agent(chat(error="500", has={"response.time_to_first_chunk": None}), error="500"))
async def provider_refuses_a_stream_after_retries(stage):
    model = stage.model(Reply(status=500, error=TROUBLE), stream=True, retries=1)
    with pytest.raises(Exception, match="station is down"):
        await stage.words(stage.agent(model=model), QUESTION)
    assert len(stage.server.requests) == 2


@scenario(agent(chat(error="_OTHER", has={"response.finish_reasons": ["error"]}), error="_OTHER"))
async def error_in_mid_stream(stage):
    with pytest.raises(Exception, match="station is down"):
        await stage.words(stage.agent(Reply(ANSWER, breaks="error", error=TROUBLE), stream=True), QUESTION)


HANG_UP = "RemoteProtocolError" if is_older("openai", "3") else "APIConnectionError"


@scenario(agent(chat(error=HANG_UP), error=HANG_UP), modes=("off",))
async def provider_hangs_up_in_mid_stream(stage):
    with pytest.raises(Exception, match=r"peer closed|Connection error"):
        await stage.words(stage.agent(Reply(ANSWER, breaks="hangs up"), stream=True), QUESTION)


@scenario(agent(chat(error="APITimeoutError"), error="APITimeoutError"), modes=("off",))
async def provider_times_out(stage):
    model = stage.model(Reply(ANSWER, gate=(gate := Gate())), timeout=0.2)
    with pytest.raises(Exception, match="timed out"):
        await stage.ask(stage.agent(model=model), QUESTION)
    await gate.reached()


@scenario(chat(error="APIConnectionError", has={"server.port": PORT}), modes=("off",))
async def connection_refused(stage):
    with refusing_url() as url, pytest.raises(Exception, match="Connection error"):
        stage.server.port = urlsplit(url).port
        await stage.call(stage.model(ANSWER, url=url), QUESTION)


@scenario(
    agent(chat(), tool(error="StationDown"), chat(error="500"), error="500"),
    environment={"OTEL_SEMCONV_EXCEPTION_SIGNAL_OPT_IN": "logs"},
    differs=ERROR_WORDING,
    never=("ops@example.com",),
    verbatim=False,
)
async def exceptions_as_log_records(stage):
    with pytest.raises(Exception, match="station is down"):
        await stage.ask(stage.agent(calling(), Reply(status=500, error=TROUBLE), tools=[_raising]), QUESTION)


@scenario(
    agent(chat(), tool(), chat(), tool(), outcome="limit"),
    differs={"each framework has its own last words": ["invoke_agent:output.messages"]},
)
async def iteration_limit(stage):
    await stage.ask(stage.agent(calling(), calling(), ANSWER, tools=[weather], max_steps=2), QUESTION)
