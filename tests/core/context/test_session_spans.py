"""A session is on the spans that other libraries make."""

import sqlite3

import pytest
from opentelemetry import baggage

import samespan
from samespan_core.base.framework import Framework
from samespan_core.context.current import restored
from samespan_core.operations import AgentRun
from tests.support import Reply, Telemetry


def ids(telemetry):
    return {span.name: span.attributes.get("gen_ai.conversation.id") for span in telemetry.spans}


def test_http_and_database_spans_carry_it(telemetry, server):
    httpx = pytest.importorskip("httpx")
    http = pytest.importorskip("opentelemetry.instrumentation.httpx").HTTPXClientInstrumentor
    database = pytest.importorskip("opentelemetry.instrumentation.sqlite3").SQLite3Instrumentor
    server.script("m", Reply("Hello"))
    connection = database.instrument_connection(sqlite3.connect(":memory:"))
    with httpx.Client() as client:
        http.instrument_client(client)
        with samespan.session("c1", user_id="u7", attributes={"tenant": "acme"}):
            client.post(f"{server.url}/chat/completions", json={"model": "m", "messages": []})
            connection.cursor().execute("SELECT 1")
    connection.cursor().execute("VALUES (1)")
    connection.close()
    keys = ("gen_ai.conversation.id", "session.id", "user.id", "tenant")
    assert {span.name: [span.attributes.get(key) for key in keys] for span in telemetry.spans} == {
        "POST": ["c1", "c1", "u7", "acme"],
        "SELECT": ["c1", "c1", "u7", "acme"],
        "VALUES": [None] * 4,
    }


def test_what_a_span_says_itself_stands(telemetry):
    with samespan.session("c1", user_id="u7"):
        telemetry.tracer.start_span("own", attributes={"user.id": "admin"}).end()
    assert [telemetry.attributes("own")[key] for key in ("user.id", "session.id")] == ["admin", "c1"]


def test_a_new_id_gives_way_to_the_frameworks_on_the_spans_round_it(telemetry):
    @samespan.workflow
    def outer():
        run = AgentRun(Framework("test"), "a", conversation_id="th-9")
        with restored(run.context):
            telemetry.tracer.start_span("inside").end()
        run.end()

    with samespan.session(user_id="u7") as made:
        telemetry.tracer.start_span("before").end()
        with telemetry.tracer.start_as_current_span("request"):
            outer()
        telemetry.tracer.start_span("after").end()
    named = ("request", "invoke_workflow outer", "invoke_agent a", "inside", "after")
    assert ids(telemetry) == {"before": made} | dict.fromkeys(named, "th-9")


def test_the_callers_id_comes_before_a_new_one(telemetry):
    with restored(baggage.set_baggage("session.id", "callers")), samespan.session() as given:
        telemetry.tracer.start_span("request").end()
    assert ids(telemetry) == {"request": "callers"} and given == "callers"


def test_a_provider_that_is_set_inside_the_session_is_reached_and_still_flushes():
    @samespan.tool
    def query():
        telemetry.tracer.start_span("query").end()

    with samespan.session("c1"), Telemetry().installed() as telemetry:
        query()
    assert ids(telemetry)["query"] == "c1" and telemetry.tracer_provider.force_flush()
