import pytest

import samespan
from samespan_core.base.framework import Framework
from samespan_core.operations import AgentRun

fastapi = pytest.importorskip("fastapi")
testclient = pytest.importorskip("fastapi.testclient")


@samespan.tool
def step():
    return "done"


def service(session):
    app = fastapi.FastAPI()
    app.add_middleware(samespan.SessionMiddleware, session=session)

    def sync_body():
        yield step()
        yield step()

    async def async_body():
        yield step()
        yield step()

    @app.get("/sync")
    def sync(later: fastapi.BackgroundTasks):
        later.add_task(step)
        return fastapi.responses.StreamingResponse(sync_body())

    @app.get("/async")
    async def not_sync(later: fastapi.BackgroundTasks):
        later.add_task(step)
        return fastapi.responses.StreamingResponse(async_body())

    @app.get("/thread")
    def thread():
        AgentRun(Framework("test"), "a", conversation_id="th-9").end()

    @app.websocket("/socket")
    async def socket(connection: fastapi.WebSocket):
        await connection.accept()
        await connection.send_text(step())

    return app


def sessions(spans):
    return {(span.attributes.get("session.id"), span.attributes.get("user.id")) for span in spans}


async def later(scope):
    return {"id": "c1", "user_id": "u7"}


@pytest.mark.parametrize("session", [lambda scope: {"id": "c1", "user_id": "u7"}, later])
@pytest.mark.parametrize("path", ["/sync", "/async"])
def test_it_covers_a_streamed_body_background_tasks_and_the_servers_span(telemetry, path, session):
    with testclient.TestClient(service(session)) as client:
        assert client.get(path).text == "donedone"
    assert len(telemetry.named("execute_tool step")) == 3 and telemetry.named(f"GET {path}")
    assert sessions(telemetry.spans) == {("c1", "u7")}


def test_it_covers_a_websocket(telemetry):
    with testclient.TestClient(service(later)).websocket_connect("/socket") as connection:
        assert connection.receive_text() == "done"
    assert sessions(telemetry.named("execute_tool step")) == {("c1", "u7")}


def test_with_no_id_the_request_takes_the_frameworks(telemetry):
    testclient.TestClient(service(lambda scope: {"user_id": "u7"})).get("/thread")
    assert sessions([telemetry.span("GET /thread"), telemetry.span("invoke_agent a")]) == {("th-9", "u7")}


def test_by_default_each_request_is_a_conversation(telemetry):
    client = testclient.TestClient(service(None))
    client.get("/sync"), client.get("/sync")
    assert len(sessions(telemetry.spans) - {(None, None)}) == 2


@pytest.mark.parametrize(
    ("session", "warnings"),
    [(lambda scope: None, 0), (lambda scope: scope["the user's text"], 1), (lambda scope: {"user": 1}, 1)],
)
def test_a_request_goes_on_without_a_session(telemetry, caplog, session, warnings):
    client = testclient.TestClient(service(session))
    assert [client.get("/sync").text for _ in range(2)] == ["donedone"] * 2
    assert sessions(telemetry.spans) == {(None, None)}
    logged = [record.getMessage() for record in caplog.records if record.name == "samespan"]
    assert len(logged) == warnings and "user's" not in str(logged)
