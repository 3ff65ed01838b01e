"""Each place in a span that can hold text, under the names that other instrumentors use."""

import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

import samespan
from samespan_core.export import FileSpanExporter

CONTENT_KEYS = """
    gen_ai.input.messages gen_ai.output.messages gen_ai.system_instructions gen_ai.tool.call.arguments
    gen_ai.tool.call.result gen_ai.tool.definitions gen_ai.retrieval.query.text gen_ai.retrieval.documents
    gen_ai.prompt gen_ai.completion gen_ai.prompt.0.content gen_ai.completion.0.tool_calls.0.arguments
    input.value output.value llm.input_messages.0.message.contents.0.message_content.image.image.url
    llm.prompt_template.variables retrieval.documents.0.document.content embedding.embeddings.0.embedding.text
    reranker.query metadata traceloop.entity.input traceloop.entity.output llm.request.functions.0.parameters
    langfuse.observation.input langfuse.trace.output langfuse.observation.status_message mlflow.spanInputs
    mlflow.spanOutputs logfire.msg pydantic_ai.all_messages final_result all_messages_events request_data
    gcp.vertex.agent.llm_request gcp.vertex.agent.tool_call_args message db.statement db.query.text
    db.query.parameter.0 http.request.header.x_user http.response.header.location rpc.grpc.request.metadata.x
    url.query url.fragment graphql.document exception.message app.userQuestion chat.history.3
""".split()  # noqa: SIM905
FIGURES = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "org/model:8b",
    "gen_ai.request.temperature": 0.5,
    "gen_ai.response.finish_reasons": ["stop"],
    "gen_ai.response.id": "4111111111111111",
    "gen_ai.output.type": "json",
    "gen_ai.agent.name": "The one who answers the phone",
    "gen_ai.conversation.id": "+14155550123",
    "gen_ai.usage.prompt_tokens": "12",
    "gen_ai.usage.input_tokens.cached": 3,
    "llm.token_count.prompt": 12,
    "llm.token_count.completion": "7",
    "llm.request.type": "chat",
    "llm.provider": "openai",
    "openinference.span.kind": "LLM",
    "tool.name": "find order",
    "traceloop.association.properties.session_id": "a session with a long name",
    "mlflow.spanType": '"CHAT_MODEL"',
    "mlflow.chat.tokenUsage": '{"input_tokens": 100, "output_tokens": 20}',
    "langfuse.observation.usage_details": '{"input": 100, "output": 20}',
    "http.response.status_code": 200,
    "http.request.body.size": 512,
    "url.path": "/orders/17",
    "tenant": "Acme Corp",
    "results": 3,
}


@pytest.mark.parametrize("capture", [False, "EVENT_ONLY"])
def test_without_capture_even_one_word_of_content_is_removed(folder, emit, capture):
    samespan.configure(capture_content=capture)
    emit("span", attributes=dict.fromkeys(CONTENT_KEYS, "zebra") | {"gen_ai.tool.call.result": 42})
    assert folder.attributes() == {}


def test_with_capture_content_is_kept_and_redacted(folder, emit):
    samespan.configure(capture_content=True)
    emit("span", attributes=dict.fromkeys(CONTENT_KEYS, "ask dana@example.com"))
    assert folder.attributes() == dict.fromkeys(CONTENT_KEYS, "ask [REDACTED:email]")


@pytest.mark.parametrize("capture", [False, True])
def test_names_and_figures_stay_as_they_are(folder, emit, capture):
    samespan.configure(capture_content=capture)
    emit("span", attributes=FIGURES)
    assert folder.attributes() == FIGURES


@pytest.mark.parametrize(
    ("key", "value", "written"),
    [
        ("url.full", "https://me:pw@shop.test/a?q=zebra#zebra", "https://shop.test/a"),
        ("http.target", "/a/b?q=zebra", "/a/b"),
        ("url.path", "/ask/where%20is%20it/1", "/ask/REDACTED/1"),
        ("url.path", "/users/dana%40example.com", "/users/[REDACTED:email]"),
        ("unknown", "wss://shop.test/a?q=zebra", "wss://shop.test/a"),
        ("unknown", "shop.test/a?q=zebra", "shop.test/a"),
        ("unknown", ["https://shop.test/?q=zebra", "b"], ["https://shop.test/", "b"]),
        ("unknown", "dana@example.com", "[REDACTED:email]"),
        ("app.password", "hunter2", "[REDACTED:secret]"),
        ("image.url", "data:image/png;base64,AAAA", None),
        ("unknown", "where is my zebra", None),
        ("unknown", "https://shop.test has my zebra", None),
        ("unknown", "我的斑马在哪里，请帮我查一下订单", None),
        ("unknown", '{"a":"zebra"}', None),
        ("unknown", ["a", "where is my zebra"], None),
        ("unknown", "I am pregnant", None),
        ("unknown", "我怀孕了", None),
        ("unknown", "q=I+am+pregnant", None),
        ("unknown", "my%20zebra", None),
        ("unknown", "/ask?q=my zebra", None),
        ("url.path", "/ask/%E6%96%91%E9%A9%AC/1", "/ask/REDACTED/1"),
        ("unknown", "application/ld+json", "application/ld+json"),
        ("crew_agent.role", "Senior Researcher", "Senior Researcher"),
        ("graph.node", "查询天气", "查询天气"),
        ("graph.node", "where is my zebra", None),
        ("app.card", 4242424242424242, "[REDACTED:card]"),
        ("app.phone", 2125550187, "[REDACTED:phone]"),
        ("http.response.body.size", 13812345678, 13812345678),
        ("app.started", 1741944413589793238, 1741944413589793238),
        ("tool.usage", "ask it about a zebra", None),
    ],
)
def test_without_capture_other_text_is_kept_only_as_a_label_or_a_bare_url(folder, emit, key, value, written):
    emit("span", attributes={key: value})
    assert folder.attributes().get(key) == written


@pytest.mark.parametrize(
    ("name", "attributes", "written"),
    [
        ("GET /chat?q=my zebra", {}, "GET /chat"),
        (
            "SELECT * FROM a WHERE b = 'zebra'",
            {"db.statement": "SELECT * FROM a WHERE b = 'zebra'"},
            "SELECT",
        ),
        ("task find my lost zebra", {"input.value": "find my lost zebra"}, "task"),
        ("Chat Completion with {model}", {"logfire.msg": "Chat Completion with m"}, None),
        ("invoke_agent The one who answers", {"input.value": "who"}, None),
    ],
)
def test_a_span_name_loses_the_content_that_it_quotes(folder, emit, name, attributes, written):
    emit(name, attributes=attributes)
    assert [span.name for span in folder.spans] == [written or name]


def fail_with_text(span):
    try:
        raise ExceptionGroup("zebra 1", [KeyError("zebra 2\nfrom dana@example.com")])
    except Exception as error:
        span.record_exception(error)
        span.set_status(trace.StatusCode.ERROR, "ExceptionGroup: zebra of dana@example.com")
    span.add_event("zebra dana@example.com", {"body": "zebra"})
    span.add_event("gen_ai.user.message", {"content": "zebra"})
    span.set_attribute("input.value", "zebra of dana@example.com")


@pytest.mark.parametrize("is_own", [False, True], ids=["other scope", "added to ours"])
def test_without_capture_an_exception_keeps_its_class_and_frames(folder, telemetry, is_own):
    with telemetry.tracer_provider.get_tracer("samespan" if is_own else "other").start_span("span") as span:
        fail_with_text(span)
    (span,) = folder.spans
    assert "zebra" not in folder.text
    assert (span.status.code, span.status.message) == (2, "ExceptionGroup")
    assert [event.name for event in span.events] == ["exception", "event"]
    assert folder.attributes(span.events[0])["exception.stacktrace"].endswith(", in fail_with_text\n")


def test_with_capture_exceptions_events_and_links_are_redacted(folder, telemetry):
    samespan.configure(capture_content=True)
    link = trace.Link(trace.SpanContext(1, 2, is_remote=True), {"note": "to dana@example.com"})
    with telemetry.tracer.start_span("span", links=[link]) as span:
        fail_with_text(span)
    (span,) = folder.spans
    assert "dana" not in folder.text
    assert span.status.message == "ExceptionGroup: zebra of [REDACTED:email]"
    assert "zebra 2" in folder.attributes(span.events[0])["exception.stacktrace"]
    assert folder.attributes(span.links[0]) == {"note": "to [REDACTED:email]"}


@pytest.mark.parametrize(
    ("attributes", "event"),
    [
        ({"gen_ai.completion.0.finish_reason": "length"}, {}),
        ({"gen_ai.output.messages": '[{"parts": [], "finish_reason": "length"}]'}, {}),
        ({}, {"finish_reason": "length", "message": "zebra"}),
    ],
)
def test_a_finish_reason_outlives_the_message_that_held_it(folder, telemetry, attributes, event):
    with telemetry.tracer.start_span("span", attributes=attributes) as span:
        span.add_event("gen_ai.choice", event)
    assert folder.attributes() == {"gen_ai.response.finish_reasons": ["length"]}


@pytest.mark.parametrize("value", [json.dumps([{"content": "é" * 5000}]), "é" * 5000, ["é" * 50] * 100])
def test_long_content_is_cut_and_marked_and_json_stays_json(folder, emit, value):
    samespan.configure(capture_content=True, max_content_bytes=1000)
    emit("span", attributes={"input.value": value})
    written = folder.attributes()
    assert 100 < len("".join(written["input.value"]).encode()) <= 1000
    assert written["samespan.content.truncated"] is True
    assert value[0] != "[" or folder.json("input.value")[0]["content"].startswith("éé")


def test_what_the_redactor_fails_on_is_left_out(folder, emit, caplog):
    samespan.configure(capture_content=True, redactor=samespan.Redactor(function=lambda text: 1 / 0))
    emit("zebra", attributes={"input.value": "zebra", "gen_ai.usage.input_tokens": 3})
    assert "zebra" not in folder.text
    assert folder.attributes() == {"gen_ai.usage.input_tokens": 3}
    assert caplog.text.count("raised ZeroDivisionError") == 1


def test_switching_capture_on_does_not_reveal_a_queued_span(folder, emit):
    emit("span", attributes={"input.value": "zebra"})
    samespan.configure(capture_content=True)
    assert folder.attributes() == {}


def test_other_exporters_are_left_alone(folder, telemetry, emit):
    emit("span", attributes={"input.value": "zebra"})
    assert "zebra" not in folder.text
    assert telemetry.span("span").attributes["input.value"] == "zebra"


def test_a_sessions_attributes_stay_on_every_span_but_other_text_under_their_keys_does_not(folder, emit):
    with samespan.session(attributes={"question": "what is the capital"}):
        samespan.workflow("flow")(emit)("inside")
        emit("other", attributes={"question": "where is my zebra"})
    assert {span.name: folder.attributes(span).get("question") for span in folder.spans} == {
        "invoke_workflow flow": "what is the capital",
        "inside": "what is the capital",
        "other": None,
    }


@pytest.mark.parametrize("capture", [False, True])
def test_what_the_program_adds_to_our_span_is_scrubbed(folder, capture):
    samespan.configure(capture_content=capture)
    added = {"app.question": "zebra", "app.note": "my zebra is with dana@example.com", "app.tier": "gold"}
    samespan.workflow("flow")(lambda: trace.get_current_span().set_attributes(added))()
    assert folder.text.count("zebra") == (2 if capture else 0)
    assert "dana" not in folder.text
    assert folder.attributes()["app.tier"] == "gold"


@pytest.mark.parametrize("attributes", [{}, {"error.type": "refused"}])
@pytest.mark.parametrize(("capture", "written"), [(False, ""), (True, "no zebra for [REDACTED:email]")])
def test_a_status_or_link_that_the_program_gives_our_span_is_scrubbed(folder, capture, written, attributes):
    samespan.configure(capture_content=capture)

    @samespan.workflow("flow")
    def flow():
        span = trace.get_current_span()
        span.set_attributes(attributes)
        span.set_status(trace.StatusCode.ERROR, "no zebra for dana@example.com")
        span.add_link(trace.SpanContext(1, 2, is_remote=True), {"note": "no zebra for dana@example.com"})

    flow()
    (span,) = folder.spans
    assert (span.status.code, span.status.message) == (2, written)
    assert folder.attributes(span.links[0]).get("note", "") == written


@pytest.mark.parametrize(("capture", "written"), [(False, "OSError"), (True, "OSError: [REDACTED:email]")])
def test_our_own_status_stays(folder, capture, written):
    samespan.configure(capture_content=capture)

    @samespan.workflow("flow")
    def flow():
        raise OSError("dana@example.com")

    with pytest.raises(OSError, match="dana"):
        flow()
    assert [span.status.message for span in folder.spans] == [written]


@pytest.mark.parametrize(("max_blob_bytes", "copies"), [(0, 0), (1000, 2)])
def test_inline_media_follows_the_blob_limit(folder, emit, max_blob_bytes, copies):
    samespan.configure(capture_content=True, max_blob_bytes=max_blob_bytes)
    url = "data:image/png;base64," + "iVBO" * 100
    emit("span", attributes={"image.url": url, "input.value": json.dumps({"image": url})})
    assert folder.text.count(url) == copies


def test_the_exporter_scrubs_behind_any_processor_and_removes_the_command_line(tmp_path):
    resource = Resource({"service.name": "shop", "process.command_args": ["app.py", "zebra"]})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(FileSpanExporter(tmp_path)))
    provider.get_tracer("other").start_span("span", attributes={"url.query": "q=zebra"}).end()
    (path,) = tmp_path.iterdir()
    assert ("shop" in path.read_text(), "zebra" in path.read_text()) == (True, False)
