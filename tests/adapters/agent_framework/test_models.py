import asyncio
from functools import partial

import pytest
from agent_framework import (
    BaseChatClient,
    BaseEmbeddingClient,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    Embedding,
    GeneratedEmbeddings,
    Message,
    MiddlewareTermination,
    chat_middleware,
)
from agent_framework.openai import OpenAIChatClient
from openai import OpenAI

from .props import QUESTION, calling, texts, weather


class Local(BaseChatClient):
    model = "local"

    async def _updates(self):
        for word in ("It ", "rains."):
            yield ChatResponseUpdate(contents=[Content.from_text(word)], role="assistant")
        usage = Content.from_usage({"input_token_count": 5, "output_token_count": 2})
        yield ChatResponseUpdate(contents=[usage], finish_reason="stop")

    def _inner_get_response(self, *, messages, stream, options, **kwargs):
        return self._build_response_stream(self._updates())


async def test_a_stream_of_a_users_own_client(traced):
    await Local().get_response(QUESTION, stream=True, options={"top_p": 0.5}).get_final_response()
    call = traced.attributes("chat local")
    assert (call["gen_ai.usage.input_tokens"], call["gen_ai.request.top_p"]) == (5, 0.5)
    assert call["gen_ai.response.time_to_first_chunk"] > 0 and "gen_ai.provider.name" not in call
    assert texts(call, "output") == ["It rains."]


async def test_a_client_that_wraps_another_counts_once(traced, model):
    inner = model("big", "Rain.")

    class Router(BaseChatClient):
        async def _inner_get_response(self, *, messages, **kwargs):
            return await inner.get_response(messages)

    await Router().get_response(QUESTION)
    assert traced.tree() == "chat\n  chat big"
    assert [span.attributes.get("gen_ai.usage.input_tokens") for span in traced.spans] == [None, 30]


async def test_a_client_runs_tools_without_an_agent(traced, model):
    await model("m", calling(), "Rain.").get_response(QUESTION, options={"tools": [weather]})
    assert traced.tree() == "chat m\nexecute_tool weather\nchat m"


@pytest.mark.parametrize("stream", [False, True])
async def test_the_span_has_what_the_model_got_and_gave(traced, model, stream):
    def replaced(response):
        return ChatResponse(messages=[Message("assistant", ["Changed."])])

    @chat_middleware
    async def change(context, call_next):
        context.messages = [Message("user", ["Asked instead."])]
        await call_next()
        context.result = context.result.with_result_hook(replaced) if stream else replaced(context.result)

    client = model("m", "Rain.", middleware=[change], function_invocation_configuration={"enabled": False})
    reply = client.get_response(QUESTION, stream=stream)
    assert (await (reply.get_final_response() if stream else reply)).text == "Changed."
    call = traced.attributes("chat m")
    assert (texts(call, "input"), texts(call, "output")) == (["Asked instead."], ["Rain."])


async def test_a_call_that_middleware_answers_has_no_span(traced, agent):
    @chat_middleware
    async def decline(context, call_next):
        context.result = ChatResponse(messages=[Message("assistant", ["Not today."])])
        raise MiddlewareTermination

    assert (await agent("guide", "Rain.", middleware=[decline]).run("hi")).text == "Not today."
    assert traced.tree() == "invoke_agent guide"


@pytest.mark.parametrize("stream", [False, True])
async def test_a_request_that_the_client_refuses(traced, model, stream):
    with pytest.raises(Exception, match="Messages are required"):
        reply = model("m").get_response([], stream=stream)
        await (reply.get_final_response() if stream else reply)
    assert traced.tree() == "chat m !ChatClientInvalidRequestException"


async def test_hosted_tools_are_parts_of_a_message(traced, model):
    used = [
        Content.from_mcp_server_tool_call("c1", "find", arguments={"city": "Oslo"}),
        Content.from_mcp_server_tool_result("c1", output=[Content.from_text("rain")]),
    ]
    client = model("m", "Rain.", kind=OpenAIChatClient)
    await client.get_response([Message("assistant", used), *QUESTION], options={"store": False})
    call, result = traced.attributes("chat m")["gen_ai.input.messages"][0]["parts"]
    assert (call["type"], call["name"], result["type"]) == (
        "server_tool_call",
        "find",
        "server_tool_call_response",
    )
    assert "Oslo" in repr(call) and "rain" in repr(result)


async def test_a_users_own_embedding_client(traced):
    class Hashing(BaseEmbeddingClient):
        model = "hash"

        async def get_embeddings(self, values, *, options=None):
            return GeneratedEmbeddings([Embedding([0.5] * 3)], usage={"input_token_count": 2})

    await Hashing().get_embeddings(["rain"])
    call = traced.attributes("embeddings hash")
    assert (call["gen_ai.embeddings.dimension.count"], call["gen_ai.usage.input_tokens"]) == (3, 2)


async def test_a_client_that_calls_its_sdk_in_a_thread_pool(traced, server):
    class Blocking(BaseChatClient):
        model = "m"

        async def _inner_get_response(self, **request):
            with OpenAI(base_url=server.url, api_key="unused") as sdk:
                ask = partial(
                    sdk.chat.completions.create, model="m", messages=[{"role": "user", "content": "hi"}]
                )
                reply = await asyncio.get_running_loop().run_in_executor(None, ask)
            return ChatResponse(messages=[Message("assistant", [reply.choices[0].message.content])])

    server.script("m", "Rain.")
    await Blocking().get_response(QUESTION)
    assert traced.attributes("chat m")["gen_ai.usage.input_tokens"] > 0
