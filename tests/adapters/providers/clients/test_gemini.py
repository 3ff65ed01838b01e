"""What is particular to `google-genai`."""

import json

import pytest

import samespan
from samespan_core.operations.endpoints import endpoint_attributes
from tests.support import Call, Reply, Usage, outline
from tests.support.wire.gemini import VerbatimGemini

from ..asking import answered, gemini, gemini_client, short

pytestmark = pytest.mark.usefixtures("plain")
BOTH = pytest.mark.parametrize("stream", [False, True])


def weather(city: str) -> str:
    """Tells the weather."""
    return f"Rain in {city}"


@BOTH
def test_automatic_function_calling_in_a_chat_gives_a_span_for_each_request(server, telemetry, stream):
    server.script("m", Reply(calls=[Call("weather", {"city": "Oslo"}, "c1")]), "Rain.")
    config = {"tools": [samespan.tool(weather)], "system_instruction": "Be brief."}
    chat = gemini_client(server).chats.create(model="models/m", config=config)

    @samespan.agent("a")
    def agent():
        return list(chat.send_message_stream("Hello")) if stream else chat.send_message("Hello")

    agent()
    assert telemetry.tree() == outline("""
        invoke_agent a
          chat m
          execute_tool weather
          chat m
    """)
    assert telemetry.attributes("invoke_agent a")["samespan.total.input_tokens"] == 60
    last = [span for span in telemetry.spans if span.name == "chat m"][-1].attributes
    messages = json.loads(last["gen_ai.input.messages"])
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool"]
    assert messages[3]["parts"][0]["response"] == "Rain in Oslo"
    [tool] = json.loads(last["gen_ai.tool.definitions"])
    assert (tool["name"], list(tool["parameters"]["properties"])) == ("weather", ["city"])


def test_media_and_settings_are_recorded(server, telemetry):
    types = pytest.importorskip("google.genai.types")
    samespan.configure(max_blob_bytes=9)
    server.script("m", "{}")
    contents = [
        types.Part.from_bytes(data=b"\xff\xff\xfe", mime_type="image/png"),
        types.Part.from_uri(file_uri="https://example.com/a?key=1", mime_type="video/mp4"),
    ]
    config = {"response_mime_type": "application/json", "top_k": 3, "tools": [{"google_search": {}}]}
    gemini_client(server).models.generate_content(model="m", contents=contents, config=config)
    found = short(telemetry)
    assert found["input.messages"][0]["parts"] == [
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": "///+"},
        {"type": "uri", "modality": "video", "mime_type": "video/mp4", "uri": "https://example.com/a"},
    ]
    assert (found["output.type"], found["request.top_k"]) == ("json", 3)
    assert found["tool.definitions"][0]["name"] == "googleSearch"


@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize(
    ("vertex", "model", "reply", "counted"),
    [
        (False, "e", {"embeddings": [{"values": [1, 2]}]}, None),
        (False, "e", {"embeddings": [{"values": [1, 2]}], "usageMetadata": {"promptTokenCount": 6}}, 6),
        (
            True,
            "e",
            {"predictions": [{"embeddings": {"values": [1, 2], "statistics": {"token_count": 3}}}] * 2},
            6,
        ),
        (
            True,
            "gemini-embedding-2",
            {"embedding": {"values": [1, 2]}, "usageMetadata": {"promptTokenCount": 6}},
            6,
        ),
    ],
)
async def test_embeddings(server, telemetry, sync, vertex, model, reply, counted):
    server.answer_with(reply, model, VerbatimGemini)
    client = gemini_client(server, vertex)
    asked = (client if sync else client.aio).models.embed_content(model=model, contents="Private")
    assert (asked if sync else await asked).embeddings[0].values == [1, 2]
    found = short(telemetry, f"embeddings {model}")
    assert (found.get("usage.input_tokens"), found["embeddings.dimension.count"]) == (counted, 2)
    assert "Private" not in telemetry.exported_text()


def test_counting_tokens_and_making_images_give_no_span(server, telemetry):
    server.answer_with({"totalTokens": 3, "predictions": []}, "m", VerbatimGemini)
    models = gemini_client(server, vertex=True).models
    models.count_tokens(model="m", contents="Hello")
    models.generate_images(model="m", prompt="A cat")
    assert len(server.requests) == 2 and not telemetry.spans


@BOTH
async def test_frameworks_count_a_call_once_with_the_same_figures(server, telemetry, stream):
    chat = pytest.importorskip("langchain_google_genai").ChatGoogleGenerativeAI
    scope = pytest.importorskip("tests.parity.drivers.agentscope")
    from agentscope.message import UserMsg

    samespan.instrument()
    server.script("m", Reply("Rain.", usage=Usage(100, 20, cache_read=64, reasoning=7)))
    model = chat(model="m", api_key="none", base_url=server.origin)
    list(model.stream("Hello")) if stream else await model.ainvoke("Hello")
    reply = await scope.model(server.origin, "m", provider="gemini", stream=stream)(
        [UserMsg("user", "Hello")]
    )
    assert not stream or [chunk async for chunk in reply]
    answered(gemini, server, stream)
    figures = [
        {k: v for k, v in span.attributes.items() if ".usage." in k or "finish" in k}
        for span in telemetry.spans
    ]
    assert figures == [figures[2]] * 3 and figures[2]["gen_ai.usage.reasoning.output_tokens"] == 7


def test_a_regional_vertex_host_decides_the_provider_whatever_the_framework_says():
    found = endpoint_attributes("google_genai", "https://us-central1-aiplatform.googleapis.com/v1")
    assert found["gen_ai.provider.name"] == "gcp.vertex_ai"
