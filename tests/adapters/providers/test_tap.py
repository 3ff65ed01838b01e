"""Each vendor's real SDK, inside a `model_call()` that records nothing itself."""

import pytest

import samespan
from samespan import providers
from tests.support import Call, Reply, Usage
from tests.support.wire.anthropic import Anthropic

from .asking import CHAT, PROVIDERS, bedrock_converse, ollama, openai_chat, openai_client


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", PROVIDERS)
def test_all_but_the_content_is_read_from_the_sdk(server, telemetry, ask, stream):
    usage = Usage(100, 20, cache_read=64, reasoning=7)
    server.script("m", Reply("One moment.", [Call("t", {})], reasoning="think it then", usage=usage))
    samespan.configure(capture_content=True)
    with samespan.model_call("m") as call:
        reply = ask(server, stream)
        assert not stream or list(reply)
        call.record(output="One moment.")
    found = {key.removeprefix("gen_ai."): value for key, value in telemetry.attributes("chat m").items()}
    wanted = {
        "provider.name": PROVIDERS[ask],
        "server.port": server.port,
        "request.max_tokens": 9,
        "request.stream": stream or None,
        "response.id": None if ask is ollama else "m-reply-1",
        "response.model": None if ask is bedrock_converse else "m-0613",
        "response.finish_reasons": ["tool_call"],
        "usage.input_tokens": 100,
        "usage.output_tokens": 20,
        "usage.cache_read.input_tokens": None if ask is ollama else 64,
    }
    assert {key: found.get(key) for key in wanted} == wanted
    assert ("response.time_to_first_chunk" in found) == stream
    assert found["output.messages"][0]["parts"][0] == {"type": "reasoning", "content": "think it then"}
    assert telemetry.tree() == "chat m"


@pytest.mark.parametrize("ask", PROVIDERS)
def test_an_http_error_is_named_by_its_status(server, telemetry, ask):
    server.script("m", Reply(status=400))
    with pytest.raises(Exception, match="scripted"), samespan.model_call("m"):
        ask(server, False)
    assert telemetry.tree() == "chat m !400"


def test_retries_count_once_and_two_replies_add_up_but_not_an_embedding(server, telemetry):
    server.script("m", Reply("a", fail_first=1), "b")
    with samespan.model_call("m"):
        openai_chat(server, False)
        openai_client(server).embeddings.create(model="e", input="x")
        openai_chat(server, False)
    attributes = telemetry.attributes("chat m")
    assert (attributes["gen_ai.usage.input_tokens"], attributes["gen_ai.response.id"]) == (60, "m-reply-2")


def test_the_tap_makes_no_span_and_goes_with_uninstrument(server, telemetry):
    base = pytest.importorskip("openai._base_client").BaseClient
    original = vars(base)["_process_response_data"]
    server.script("m", "a")
    providers.TAP.hold("custom")
    openai_chat(server, False)
    assert vars(base)["_process_response_data"] is not original and not telemetry.spans
    samespan.uninstrument()
    assert vars(base)["_process_response_data"] is original


@pytest.mark.parametrize(
    ("cloud", "options", "provider"),
    [
        ("AnthropicBedrock", {"api_key": "none", "aws_region": "r"}, "aws.bedrock"),
        ("AnthropicVertex", {"access_token": "none", "region": "r", "project_id": "p"}, "gcp.vertex_ai"),
    ],
)
def test_anthropic_through_a_cloud(server, telemetry, monkeypatch, cloud, options, provider):
    sdk = pytest.importorskip("anthropic")

    def to_the_scripted_path(request):
        request.url = request.url.copy_with(path="/v1/messages")

    http = sdk.DefaultHttpxClient(event_hooks={"request": [to_the_scripted_path]})
    client = getattr(sdk, cloud)(base_url=server.origin, http_client=http, **options)
    # These clients move the model from the body to the path, so the server finds none.
    monkeypatch.setattr(Anthropic, "model", lambda *_: "m")
    server.script("m", "a")
    with samespan.model_call("m"):
        client.messages.create(**CHAT)
    attributes = telemetry.attributes("chat m")
    assert (attributes["gen_ai.provider.name"], attributes["gen_ai.usage.input_tokens"]) == (provider, 30)
    assert telemetry.tree() == "chat m"
