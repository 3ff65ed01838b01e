import agents
import pytest
from openai import AsyncOpenAI
from openai.types.responses import ResponseOutputMessage, ResponseOutputText

from tests.support import Call, Reply
from tests.support.wire.openai_responses import OpenAIResponses

# The default processor uploads to OpenAI.
agents.set_trace_processors([])


def client(url):
    return AsyncOpenAI(base_url=url, api_key="unused", max_retries=0)


def calling(*names, arguments="{}"):
    return Reply(calls=[Call(name, arguments) for name in names])


async def weather() -> str:
    """Tell the weather."""
    return "rain"


def tool(function=weather, **options):
    return agents.function_tool(function, **options)


async def streamed(agent, given, **options):
    result = agents.Runner.run_streamed(agent, given, **options)
    async for _ in result.stream_events():
        pass
    return result


async def whole(agent, given, **options):
    return await agents.Runner.run(agent, given, **options)


BOTH_WAYS = pytest.mark.parametrize("run", [whole, streamed])


def said(telemetry, span, key="output"):
    """The texts in a span's messages."""
    messages = telemetry.attributes(span).get(f"gen_ai.{key}.messages", ())
    return [part.get("content") for message in messages for part in message["parts"]]


def message(text):
    content = [ResponseOutputText(type="output_text", text=text, annotations=[])]
    return ResponseOutputMessage(
        id="1", type="message", role="assistant", status="completed", content=content
    )


class Canned(agents.Model):
    """A program's own model."""

    stream_response = None

    async def get_response(self, *args, **kwargs):
        return agents.ModelResponse([message("Rain.")], agents.Usage(input_tokens=5, output_tokens=2), None)


def begin_with(server, *items):
    """Put these items of the Responses API at the start of the first reply."""

    class WithItems(OpenAIResponses):
        def whole(self, answer):
            reply = super().whole(answer)
            return {**reply, "output": [*(items if answer.number == 1 else ()), *reply["output"]]}

    server.protocols = (WithItems(),)
