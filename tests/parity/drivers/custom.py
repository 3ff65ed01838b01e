"""No framework: a loop on the OpenAI SDK, traced by samespan's decorators."""

import asyncio
import contextlib
import inspect
import json
from dataclasses import dataclass
from types import SimpleNamespace

import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

import samespan

KEY = "unused"


@dataclass
class _Model:
    client: openai.AsyncOpenAI
    name: str
    provider: str
    streams: bool
    settings: dict
    model_call = staticmethod(samespan.model_call)

    async def complete(self, messages, **options):
        """Yields the words of a stream, and leaves the reply at the end of `messages`."""
        request = {"model": self.name, "messages": messages, **self.settings, **options}
        async with self.model_call(self.name, provider=self.provider) as call:
            call.record(input=messages, tools=options.get("tools"))
            if self.streams:
                state, usage = ChatCompletionStreamState(), {"include_usage": True}
                chunks = await self.client.chat.completions.create(
                    stream=True, stream_options=usage, **request
                )
                async with chunks:
                    async for chunk in chunks:
                        state.handle_chunk(chunk)
                        if chunk.choices and chunk.choices[0].delta.content:
                            yield chunk.choices[0].delta.content
                completion = state.current_completion_snapshot
            else:
                completion = await self.client.chat.completions.create(**request)
            call.record(output=completion)
        messages.append(completion.choices[0].message.to_dict(exclude_none=True))


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, **settings):
    options = {"api_key": KEY, "max_retries": retries, "timeout": timeout}
    if provider == "azure":
        client = openai.AsyncAzureOpenAI(azure_endpoint=url, api_version="2024-10-21", **options)
    else:
        client = openai.AsyncOpenAI(base_url=url, **options)
    return _Model(client, name, provider, stream, settings)


async def call(chat_model, text, **settings):
    messages = [{"role": "user", "content": text}]
    async for _ in chat_model.complete(messages, **settings):
        pass
    return messages[-1]["content"]


def call_streamed(chat_model, text):
    return chat_model.complete([{"role": "user", "content": text}])


def _definition(function):
    schema = {"type": "object", "properties": {name: {} for name in inspect.signature(function).parameters}}
    about = {"name": function.__name__, "description": function.__doc__, "parameters": schema}
    return {"type": "function", "function": about}


async def run_tool(function, arguments):
    traced = samespan.tool(function)
    if inspect.iscoroutinefunction(function):
        return await traced(**arguments)
    return await asyncio.to_thread(traced, **arguments)


async def _answer_call(tools, request):
    function = next(tool for tool in tools if tool.__name__ == request["function"]["name"])
    try:
        result = str(await run_tool(function, json.loads(request["function"]["arguments"])))
    except Exception as failure:
        result = f"Failed: {failure}"
    return {"role": "tool", "tool_call_id": request["id"], "content": result}


def agent(name, chat_model, *, system, tools=(), remembers=False, **about):
    messages = [{"role": "system", "content": system}]
    options = {"tools": [_definition(tool) for tool in tools]} if tools else {}

    async def loop(question):
        messages.append(question)
        while True:
            async with contextlib.aclosing(chat_model.complete(messages, **options)) as words:
                async for word in words:
                    yield word
            if not (requests := messages[-1].get("tool_calls")):
                return
            messages.extend(await asyncio.gather(*(_answer_call(tools, request) for request in requests)))

    @samespan.agent(name, **about)
    async def reply(question):
        async for _ in loop(question):
            pass
        return messages[-1]["content"]

    return SimpleNamespace(reply=reply, stream=samespan.agent(name, **about)(loop))


async def ask(agent, text, *, png=None):
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png}"}}
    return await agent.reply(
        {"role": "user", "content": [{"type": "text", "text": text}, image] if png else text}
    )


def stream(agent, text):
    return agent.stream({"role": "user", "content": text})


def text_of(item):
    return item


def relay(members, name):
    @samespan.workflow(name)
    async def reply(question):
        text = question["content"]
        for member in members:
            text = await ask(member, text)
        return text

    return SimpleNamespace(reply=reply)


run_team = ask
