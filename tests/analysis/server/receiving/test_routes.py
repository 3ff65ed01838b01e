import asyncio
import json
import os
import signal
from contextlib import closing

import httpx
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from samespan_analysis.base import limits
from samespan_analysis.server import api, downloads, sessions
from samespan_analysis.server.access import Tokens
from samespan_analysis.server.app import build_app
from samespan_analysis.server.receiving import routes
from samespan_analysis.server.receiving.protocol import JSON, PROTOBUF, Reply
from samespan_analysis.server.receiving.writer import Writer
from tests.analysis.builders import chat, request, run

BODY = json.dumps(request(run(chat(0, 1)))).encode()


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("received")
    with closing(Writer(folder, None)) as started:
        started.folder = folder
        yield started


@pytest.fixture
async def web(writer):
    tokens, warnings = Tokens(content=True, ingest=True), []
    app = build_app(tokens, ["127.0.0.1"], warnings.append)
    app.include_router(routes.Receiver(writer, tokens, warnings.append).router)
    headers = {"Authorization": f"Bearer {tokens.ingest}", "Content-Type": JSON}
    transport = httpx.ASGITransport(app)
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1", headers=headers) as client:
        client.tokens, client.warnings = tokens, warnings
        yield client


async def status(web, content=BODY, **headers):
    return (await web.post("/v1/traces", content=content, headers=headers)).status_code


async def test_each_token_has_one_use(web):
    assert await status(web) == 200
    for token, expected in (("", 401), ("x" * 32, 401), *((one, 403) for one in web.tokens.by_role.values())):
        assert await status(web, authorization=f"Bearer {token}") == expected
    paths = [
        route.path for router in (api.router, sessions.router, downloads.router) for route in router.routes
    ]
    assert {(await web.get(path)).status_code for path in paths} == {401}
    assert [await status(web, host="traces.invalid") for _ in range(2)] == [400, 400]
    assert sum("--allow-host" in warning for warning in web.warnings) == 1


async def test_a_reply_has_the_requests_type(web):
    done = await web.post("/v1/logs", content=b"{}", headers={"Content-Type": f"{JSON}; charset=utf-8"})
    assert (done.status_code, done.headers["content-type"], done.json()) == (200, JSON, {})
    done = await web.post("/v1/metrics", headers={"Content-Type": PROTOBUF})
    assert (done.status_code, done.headers["content-type"], done.content) == (200, PROTOBUF, b"")
    failed = await web.post("/v1/traces", content=b"\xff", headers={"Content-Type": PROTOBUF})
    assert Status.FromString(failed.content) == Status(
        code=3, message="not a valid OTLP protobuf request of traces"
    )
    assert (await web.post("/v1/traces", content=b"{")).json()["code"] == 3
    assert await status(web, **{"content-type": "text/plain"}) == 415
    assert await status(web, **{"content-encoding": "br"}) == 415


def test_a_partial_success():
    reply = Reply(200, "why", 2)
    traces = ExportTraceServiceResponse.FromString(reply.body("traces", PROTOBUF)).partial_success
    logs = ExportLogsServiceResponse.FromString(reply.body("logs", PROTOBUF)).partial_success
    assert (traces.rejected_spans, logs.rejected_log_records, logs.error_message) == (2, 2, "why")
    assert json.loads(reply.body("traces", JSON)) == {
        "partialSuccess": {"rejectedSpans": "2", "errorMessage": "why"}
    }


async def test_a_body_over_the_limit_is_not_read_to_its_end(web, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REQUEST_BYTES", 10_000)
    taken = []

    async def endless():
        while True:
            await asyncio.sleep(0.01)  # an old Starlette reads on while it answers, and needs a turn to end
            taken.append(1)
            yield bytes(1000)

    assert (await status(web, endless(), **{"content-length": "10001"}), len(taken) < 10) == (413, True)
    assert (await status(web, endless()), len(taken) < 40) == (413, True)


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 1), ("MAX_BYTES_HELD", len(BODY) + 10)])
async def test_too_much_at_once_is_to_be_sent_again(limit, value, web, monkeypatch):
    monkeypatch.setattr(routes, limit, value)
    started, released = asyncio.Event(), asyncio.Event()

    async def slowly():
        yield BODY[:100]
        started.set()
        await released.wait()
        yield BODY[100:]

    first = asyncio.create_task(status(web, slowly()))
    await started.wait()
    refused = await web.post("/v1/traces", content=BODY)
    released.set()
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert (await first, await status(web)) == (200, 200)


async def test_a_sender_that_falls_silent_gives_up_its_place(web, monkeypatch):
    monkeypatch.setattr(routes, "SILENCE_SECONDS", 0.05)

    async def stuck():
        yield b"{"
        await asyncio.Event().wait()

    assert await status(web, stuck()) == 408


async def test_a_failing_disk_is_told_once_and_outlived(web, writer):
    writer.folder.rename(aside := writer.folder.with_name("aside"))
    writer.folder.touch()
    assert [await status(web), await status(web)] == [503, 503]
    assert [warning.partition(": cannot write")[0] for warning in web.warnings] == [
        "refused a request with 503"
    ]
    writer.folder.unlink()
    aside.rename(writer.folder)
    assert await status(web) == 200


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
async def test_a_writer_that_was_killed_is_started_again(web, writer):
    os.kill(writer._process.pid, signal.SIGKILL)
    assert (await status(web) in (200, 503), await status(web)) == (True, 200)
