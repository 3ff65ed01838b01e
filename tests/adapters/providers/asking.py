"""The same question through each SDK, sync and async. A stream is returned unread."""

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


PROVIDERS = {
    openai_chat: "openai",
    openai_responses: "openai",
    anthropic: "anthropic",
    ollama: "ollama",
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
