"""Spans of real libraries: without capture no text reaches the folder, and with it no secret does."""

import asyncio
import sqlite3

import pytest

import samespan
from tests.support import Reply

KEY = "sk-proj-abcdEFGH1234ijklMNOP5678"
QUESTION = f"where is my zebra, asks dana@example.com with card 4111111111111111 and {KEY}"

pytestmark = pytest.mark.parametrize("capture", [False, True])


@pytest.fixture(autouse=True)
def check(folder, telemetry, capture):
    samespan.configure(capture_content=capture)

    def check():
        assert "4111111111111111" in telemetry.exported_text(), "the library no longer exports the text"
        assert ("zebra" in folder.text) is capture
        assert not [secret for secret in ("dana", "4111111111111111", KEY) if secret in folder.text]

    return check


def test_fastapi(folder, check):
    fastapi = pytest.importorskip("fastapi")
    pytest.importorskip("fastapi.telemetry")
    from fastapi.testclient import TestClient

    app = fastapi.FastAPI()
    app.get("/chat/{topic}")(lambda topic, q: None)
    assert TestClient(app).get(f"/chat/{QUESTION}", params={"q": QUESTION, "token": KEY}).is_success
    check()
    (request,) = [folder.attributes(span) for span in folder.spans if span.name == "GET /chat/{topic}"]
    assert (request["http.route"], request["http.response.status_code"]) == ("/chat/{topic}", 200)


def test_httpx(folder, check, telemetry, capture, monkeypatch):
    instrumentation = pytest.importorskip("opentelemetry.instrumentation.httpx")
    import httpx

    def refuse(request):
        raise httpx.ConnectError(f"no route for {QUESTION}")

    monkeypatch.setenv("OTEL_INSTRUMENTATION_HTTP_CAPTURE_HEADERS_CLIENT_REQUEST", ".*")
    with httpx.Client(transport=httpx.MockTransport(refuse)) as client:
        instrumentation.HTTPXClientInstrumentor.instrument_client(client, telemetry.tracer_provider)
        headers = {"x-question": QUESTION, "authorization": "Basic aHVudGVyMg", "cookie": "sid=aHVudGVyMg"}
        with pytest.raises(httpx.ConnectError):
            client.get("http://127.0.0.1/search", params={"q": QUESTION}, headers=headers)
    check()
    # The oldest instrumentor captures no headers.
    assert "aHVudGVyMg" in telemetry.exported_text() or instrumentation.__version__ == "0.60b0"
    assert "aHVudGVyMg" not in folder.text
    (span,) = folder.spans
    assert folder.attributes(span.events[0])["exception.type"] == "httpx.ConnectError"
    assert capture or folder.attributes()["http.url"] == "http://127.0.0.1/search"


def test_sqlite3(folder, check, telemetry):
    instrumentation = pytest.importorskip("opentelemetry.instrumentation.sqlite3")
    plain = sqlite3.connect(":memory:")
    database = instrumentation.SQLite3Instrumentor.instrument_connection(plain, telemetry.tracer_provider)
    database.cursor().execute(f"SELECT '{QUESTION}'")
    with pytest.raises(sqlite3.OperationalError, match="zebra"):
        database.cursor().execute(f"SELECT * FROM [{QUESTION}]")
    plain.close()
    check()
    assert [(span.name, span.status.code) for span in folder.spans] == [("SELECT", 0), ("SELECT", 2)]


def test_autogens_runtime(folder, check):
    pytest.importorskip("autogen_agentchat")
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import RoundRobinGroupChat
    from autogen_ext.models.replay import ReplayChatCompletionClient

    agent = AssistantAgent("helper", ReplayChatCompletionClient([QUESTION]))
    asyncio.run(RoundRobinGroupChat([agent], max_turns=1).run(task=QUESTION))
    check()
    assert "helper" in [folder.attributes(span).get("gen_ai.agent.name") for span in folder.spans]


async def test_agentscopes_middleware(folder, check, server):
    pytest.importorskip("agentscope")
    from agentscope.agent import Agent
    from agentscope.credential import OpenAICredential
    from agentscope.message import UserMsg
    from agentscope.middleware import TracingMiddleware
    from agentscope.model import OpenAIChatModel

    server.script("m", Reply(QUESTION))
    model = OpenAIChatModel(OpenAICredential(api_key="unused", base_url=server.url), "m", stream=False)
    await Agent("helper", QUESTION, model, middlewares=[TracingMiddleware()]).reply(UserMsg("user", QUESTION))
    check()
    (chat,) = [folder.attributes(span) for span in folder.spans if span.name.startswith("chat")]
    assert chat["gen_ai.usage.input_tokens"] > 0
    assert chat["gen_ai.request.model"] == "m"
