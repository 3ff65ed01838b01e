"""The same question through each SDK, sync and async. A stream is returned unread."""

import contextlib
import functools
import json

import pytest

ASK = [{"role": "user", "content": "Hello"}]
CHAT = {"model": "m", "messages": ASK, "max_tokens": 9}
COUNTED = {"stream_options": {"include_usage": True}}


def openai_client(server, sync=True, **options):
    sdk = pytest.importorskip("openai")
    return (sdk.OpenAI if sync else sdk.AsyncOpenAI)(base_url=server.url, api_key="none", **options)


def anthropic_client(server, sync=True, **options):
    sdk = pytest.importorskip("anthropic")
    return (sdk.Anthropic if sync else sdk.AsyncAnthropic)(base_url=server.origin, api_key="none", **options)


def ollama_client(server, sync=True):
    sdk = pytest.importorskip("ollama")
    return (sdk.Client if sync else sdk.AsyncClient)(server.origin)


def gemini_client(server, vertex=False):
    sdk = pytest.importorskip("google.genai")
    client = sdk.Client(vertexai=vertex, api_key="none", http_options={"base_url": server.origin})
    # The SDK closes a client that is dropped, even while its stream is read.
    vars(server).setdefault("clients", []).append(client)
    return client


def aws_login(server):
    keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    return {"endpoint_url": server.origin, "region_name": "us-east-1", **keys}


@functools.cache
def _aws_session(package):
    """A session takes long to load its files."""
    return pytest.importorskip(f"{package}.session").get_session()


def bedrock_client(server, sync=True, service="bedrock-runtime"):
    return _aws_session("botocore" if sync else "aiobotocore").create_client(service, **aws_login(server))


def openai_chat(server, stream, sync=True):
    more = COUNTED if stream else {}
    return openai_client(server, sync).chat.completions.create(**CHAT, stream=stream, **more)


def openai_responses(server, stream, sync=True):
    create = openai_client(server, sync).responses.create
    return create(model="m", input="Hello", max_output_tokens=9, stream=stream)


def anthropic(server, stream, sync=True):
    return anthropic_client(server, sync).messages.create(**CHAT, stream=stream)


def ollama(server, stream, sync=True):
    return ollama_client(server, sync).chat("m", ASK, options={"num_predict": 9}, stream=stream)


def gemini(server, stream, sync=True, vertex=False):
    client = gemini_client(server, vertex)
    models = client.models if sync else client.aio.models
    generate = models.generate_content_stream if stream else models.generate_content
    return generate(model="m", contents="Hello", config={"max_output_tokens": 9})


def vertex(server, stream, sync=True):
    return gemini(server, stream, sync, vertex=True)


def bedrock_converse(server, stream, sync=True):
    request = {
        "messages": [{"role": "user", "content": [{"text": "Hello"}]}],
        "inferenceConfig": {"maxTokens": 9},
    }
    return _ask_bedrock(server, "converse_stream" if stream else "converse", request, sync)


def bedrock_invoke(server, stream, sync=True):
    request = {
        "body": json.dumps({"anthropic_version": "bedrock-2023-05-31", "messages": ASK, "max_tokens": 9})
    }
    return _ask_bedrock(
        server, "invoke_model_with_response_stream" if stream else "invoke_model", request, sync
    )


def _ask_bedrock(server, method, request, sync):
    if not sync:
        pytest.importorskip("aiobotocore")
        return _ask_bedrock_async(server, method, request)
    reply = getattr(bedrock_client(server), method)(modelId="m", **request)
    return reply["body"].read() if method == "invoke_model" else reply.get("stream") or reply.get("body")


async def _ask_bedrock_async(server, method, request):
    async def events(stream, closing):
        async with closing:
            async for event in stream:
                yield event

    async with contextlib.AsyncExitStack() as closing:
        client = await closing.enter_async_context(bedrock_client(server, sync=False))
        reply = await getattr(client, method)(modelId="m", **request)
        if method.endswith("stream"):
            return events(reply.get("stream") or reply["body"], closing.pop_all())
        return await reply["body"].read() if "body" in reply else reply


def litellm_openai(server, stream, sync=True):
    """Through the openai SDK."""
    return _litellm("openai/m", server.url, stream, sync, **(COUNTED if stream else {}))


def litellm_anthropic(server, stream, sync=True):
    """Through LiteLLM's own HTTP client."""
    return _litellm("anthropic/m", server.origin, stream, sync)


def _litellm(model, url, stream, sync, **options):
    sdk = pytest.importorskip("litellm")
    ask = sdk.completion if sync else sdk.acompletion
    return ask(model, ASK, max_tokens=9, api_base=url, api_key="none", stream=stream, **options)


PROVIDERS = {
    openai_chat: "openai",
    openai_responses: "openai",
    anthropic: "anthropic",
    ollama: "ollama",
    litellm_openai: "openai",
    litellm_anthropic: "anthropic",
    gemini: "gcp.gemini",
    vertex: "gcp.vertex_ai",
    bedrock_converse: "aws.bedrock",
    bedrock_invoke: "aws.bedrock",
}
"""Each runs through the tests of `test_plain.py` and `test_tap.py`."""


def answered(ask, server, stream):
    reply = ask(server, stream)
    return list(reply) if stream else reply


def short(telemetry, name="chat m"):
    """A span's attributes without their `gen_ai.`."""
    return {key.removeprefix("gen_ai."): value for key, value in telemetry.attributes(name).items()}


def tokens(telemetry):
    """Input, output, cache read, cache write and reasoning."""
    names = ("input", "output", "cache_read.input", "cache_write.input", "reasoning.output")
    return tuple(short(telemetry).get(f"usage.{name}_tokens") for name in names)
