import pytest

import samespan
from samespan_core.base.framework import Framework
from samespan_core.base.messages import Message
from samespan_core.context.current import restored
from samespan_core.operations import AgentRun, ModelCall, Tokens, ToolCall
from samespan_core.operations.endpoints import endpoint_attributes
from samespan_core.operations.request import request_attributes
from samespan_core.operations.response import finish_reasons

FRAMEWORK = Framework("test")


def totals(telemetry, prefix="gen_ai.client.inference."):
    return {
        point.name.removeprefix(prefix): point.total for point in telemetry.points() if "tokens" in point.name
    }


def test_tokens_on_spans_and_in_metrics(telemetry):
    with samespan.session("conversation", user_id="someone"):
        call = ModelCall(FRAMEWORK, "m")
    call.response.tokens = Tokens(100, 20, 64, 0, 7)
    call.end()
    assert "gen_ai.usage.cache_write.input_tokens" not in telemetry.attributes("chat m")
    assert totals(telemetry) == {
        "operation.input_tokens": 100,
        "operation.output_tokens": 20,
        "usage.input_tokens": 100,
        "usage.output_tokens": 20,
        "usage.cache_read.input_tokens": 64,
        "usage.reasoning.output_tokens": 7,
    }
    assert not {"conversation", "someone"} & {
        v for point in telemetry.points() for v in point.attributes.values()
    }


@pytest.mark.parametrize("tokens", [None, Tokens(0, 0), Tokens("3", -1), Tokens(True, 2**64)])
def test_unknown_usage_is_absent(telemetry, tokens):
    agent = AgentRun(FRAMEWORK, "a")
    call = ModelCall(FRAMEWORK, "m", parent_context=agent.context)
    call.response.tokens = tokens
    call.end()
    agent.end()
    assert not [key for span in telemetry.spans for key in span.attributes if "tokens" in key]
    assert telemetry.attributes("invoke_agent a")["samespan.total.tool_calls"] == 0


def test_a_cache_hit_uses_no_tokens(telemetry):
    call = ModelCall(FRAMEWORK, "m")
    call.response.tokens, call.cache_hit = Tokens(5, 5), True
    call.end()
    assert telemetry.attributes("chat m")["samespan.cache.hit"] is True
    assert "tokens" not in telemetry.exported_text()


def test_a_call_that_only_passes_on_to_another_counts_nothing(telemetry):
    with samespan.usage() as used:
        outer = ModelCall(FRAMEWORK, "router")
        with restored(outer.context):
            inner = ModelCall(FRAMEWORK, "m")
    for call in (inner, outer):
        call.response.tokens = Tokens(5, 5)
        call.end()
    assert (used.model_calls, used.input_tokens, totals(telemetry)["usage.input_tokens"]) == (1, 5, 5)


@pytest.mark.parametrize(("chunks", "gaps"), [(1, 0), (65, 64), (6401, 64)])
def test_gaps_between_chunks_are_measured_up_to_a_bound(telemetry, chunks, gaps):
    call = ModelCall(FRAMEWORK, "m")
    for _ in range(chunks):
        call.saw_chunk()
    call.end()
    assert sum(p.count for p in telemetry.points("gen_ai.client.inference.time_per_output_chunk")) == gaps
    assert telemetry.attributes("chat m")["gen_ai.request.stream"] is True


@pytest.mark.parametrize(("capture", "on_span"), [("EVENT_ONLY", False), ("SPAN_AND_EVENT", True)])
def test_the_details_event(telemetry, capture, on_span):
    samespan.configure(capture_content=capture)
    call = ModelCall(FRAMEWORK, "m")
    call.record_input([Message("user", "ann@example.com")])
    call.end()
    [event] = telemetry.logs
    assert event.event_name == "gen_ai.client.inference.operation.details"
    assert event.attributes["gen_ai.input.messages"][0]["parts"][0]["content"] == "[REDACTED:email]"
    assert ("gen_ai.input.messages" in telemetry.attributes("chat m")) == on_span


def test_an_unknown_tools_name_is_capped_and_kept_out_of_metrics(telemetry):
    tool = ToolCall(FRAMEWORK, "x" * 5000)
    tool.error_type = "tool_not_found"
    tool.end()
    assert telemetry.tree() == f"execute_tool {'x' * 128} !tool_not_found"
    assert telemetry.points()[0].attributes["gen_ai.tool.name"] == "_OTHER"


@pytest.mark.parametrize(
    ("word", "url", "name", "port"),
    [
        ("openai", "https://dashscope.aliyuncs.com/compatible-mode/v1", "dashscope", 443),
        ("openai", "https://key@my.openai.azure.com:8443/", "azure.ai.openai", 8443),
        ("openai", "http://notdeepseek.com", "openai", 80),
        ("openai", "https://api.cerebras.ai/v1", "cerebras", 443),
        ("openai", "https://bedrock-runtime.us-west-2.amazonaws.com/openai/v1", "aws.bedrock", 443),
        ("openai", "https://gateway.ai.cloudflare.com/v1", "openai", 443),
        ("openai", "https://my.services.ai.azure.com", "azure.ai.inference", 443),
        ("azure", "https://my.services.ai.azure.com", "azure.ai.openai", 443),
        ("google_genai", None, "gcp.gemini", None),
        ("Ollama", "localhost:11434", "ollama", 11434),
        (None, "http://[broken", None, None),
    ],
)
def test_one_name_for_each_provider(word, url, name, port):
    attributes = endpoint_attributes(word, url)
    assert (attributes.get("gen_ai.provider.name"), attributes.get("server.port")) == (name, port)


@pytest.mark.parametrize(
    "parameters",
    [
        {"temperature": 1, "max_completion_tokens": 9, "stop": "END", "n": 1, "top_p": None},
        {"options": {"temperature": 1.0, "num_predict": 9, "stop": ["END"]}, "seed": float("nan")},
        {"generationConfig": {"temperature": 1, "maxOutputTokens": 9, "stopSequences": ["END"]}},
    ],
)
def test_settings_in_each_providers_words(parameters):
    assert request_attributes(parameters) == {
        "gen_ai.request.temperature": 1.0,
        "gen_ai.request.max_tokens": 9,
        "gen_ai.request.stop_sequences": ("END",),
    }


@pytest.mark.parametrize(
    ("words", "called_tools", "reasons"),
    [
        (["STOP"], True, ("tool_call",)),
        (["max_tokens"], True, ("length",)),
        (["end_turn", "SAFETY"], False, ("stop", "content_filter")),
        (["insufficient_system_resource"], False, ("error",)),
        (["unknown"], False, ()),
    ],
)
def test_finish_reasons(words, called_tools, reasons):
    assert finish_reasons(words, called_tools) == reasons
