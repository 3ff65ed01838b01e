"""No framework and no agent: the run is its two model calls, through the plain OpenAI client."""

import functools
import json

import httpx2
import openai

from benchmarks.overhead import workload
from benchmarks.overhead.workload import SYSTEM, find_order, sentence
from examples.scripted_model import NAME
from examples.scripted_model.openai_chat import OpenAIChat
from examples.scripted_model.script import Answer

_PARAMETERS = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
_FUNCTION = {"name": "find_order", "description": find_order.__doc__, "parameters": _PARAMETERS}
_REQUEST = {"model": NAME, "temperature": 0.2, "tools": [{"type": "function", "function": _FUNCTION}]}


def _answer(request):
    body, protocol = json.loads(request.content), OpenAIChat()
    answer = Answer(workload.reply_to_request(body), NAME, 1, body)
    if not body.get("stream"):
        return httpx2.Response(200, json=protocol.whole(answer))
    events = "".join(map(protocol.frame, protocol.events(answer)))
    return httpx2.Response(200, headers={"content-type": protocol.stream_type}, text=events)


@functools.cache
def _completions(url):
    in_process = None if url else httpx2.AsyncClient(transport=httpx2.MockTransport(_answer))
    client = openai.AsyncOpenAI(
        base_url=url or "http://127.0.0.1:1/v1", api_key="unused", http_client=in_process
    )
    return client.chat.completions


def prepare(history, url=None, streamed=False):
    """With `streamed`, the answer comes in some 50 chunks."""
    turns = [("system", SYSTEM), *history, ("user", sentence())]
    messages, completions = [{"role": role, "content": text} for role, text in turns], _completions(url)

    async def run():
        [call] = (await completions.create(messages=messages, **_REQUEST)).choices[0].message.tool_calls
        result = await find_order(**json.loads(call.function.arguments))
        messages.append({"role": "assistant", "tool_calls": [call.model_dump()]})
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        more = {"stream": True, "stream_options": {"include_usage": True}} if streamed else {}
        reply = await completions.create(messages=messages, **_REQUEST, **more)
        if streamed:
            async for _ in reply:
                pass

    return run
