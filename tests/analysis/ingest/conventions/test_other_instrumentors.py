import json

import pytest

from tests.analysis.builders import chat, run, span, trace_of

CONVERSATION = {
    "gen_ai.input.messages": [
        {"role": "user", "parts": [{"type": "text", "content": "Weather?"}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c0", "response": "rain"}]},
    ],
    "gen_ai.output.messages": [
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c1", "name": "look", "arguments": {"a": 1}}],
        }
    ],
}
OLDER_NAMES = {
    "llm.request.type": "chat",
    "gen_ai.system": "openai",
    "gen_ai.request.model": "gpt-4o",
    "gen_ai.usage.prompt_tokens": 100,
    "gen_ai.usage.completion_tokens": 7.0,
    "gen_ai.usage.cache_read_input_tokens": "60",
    "gen_ai.prompt.10.role": "tool",
    "gen_ai.prompt.10.content": "rain",
    "gen_ai.prompt.10.tool_call_id": "c0",
    "gen_ai.prompt.9.role": "user",
    "gen_ai.prompt.9.content": "Weather?",
    "gen_ai.completion.0.tool_calls.0.id": "c1",
    "gen_ai.completion.0.tool_calls.0.name": "look",
    "gen_ai.completion.0.tool_calls.0.arguments": '{"a": 1}',
    "gen_ai.response.finish_reasons": '["tool_calls"]',
}
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.provider": "openai",
    "llm.model_name": "gpt-4o",
    "llm.token_count.prompt": 100,
    "llm.token_count.completion": 7,
    "llm.token_count.prompt_details.cache_read": 60,
    "input.value": "ignored, as there are messages",
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.contents.0.message_content.type": "text",
    "llm.input_messages.0.message.contents.0.message_content.text": "Weather?",
    "llm.input_messages.1.message.role": "tool",
    "llm.input_messages.1.message.content": "rain",
    "llm.input_messages.1.message.tool_call_id": "c0",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.tool_calls.0.tool_call.id": "c1",
    "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "look",
    "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"a": 1}',
    "llm.finish_reason": "tool_calls",
}
STRUCTURED = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "gpt-4o",
    "gen_ai.usage.input_tokens": 100,
    "gen_ai.usage.output_tokens": 7,
    "gen_ai.usage.cache_read.input_tokens": 60,
    "gen_ai.response.finish_reasons": ["tool_call"],
    **CONVERSATION,
}
SENT = [{"role": "user", "content": "Weather?"}, {"role": "tool", "content": "rain", "tool_call_id": "c0"}]
REPLY = {
    "role": "assistant",
    "tool_calls": [{"id": "c1", "function": {"name": "look", "arguments": '{"a": 1}'}}],
}
MLFLOW = {
    "mlflow.spanType": '"CHAT_MODEL"',
    "mlflow.llm.provider": '"openai"',
    "mlflow.llm.model": '"gpt-4o"',
    "mlflow.chat.tokenUsage": '{"input_tokens": 100, "output_tokens": 7, "cache_read_input_tokens": 60}',
    "mlflow.spanInputs": json.dumps({"model": "gpt-4o", "messages": SENT}),
    "mlflow.spanOutputs": json.dumps({"choices": [{"message": REPLY}]}),
    "gen_ai.response.finish_reasons": ["tool_calls"],
}
LANGFUSE = {
    "langfuse.observation.type": "generation",
    "langfuse.observation.model.name": "gpt-4o",
    "langfuse.observation.usage_details": '{"input": 40, "input_cache_read": 60, "output": 7}',
    "langfuse.observation.input": json.dumps(SENT),
    "langfuse.observation.output": json.dumps(REPLY),
    "gen_ai.system": "openai",
    "gen_ai.response.finish_reasons": ["tool_calls"],
}
RAIN = {"type": "tool-result", "toolCallId": "c0", "output": {"type": "text", "value": "rain"}}
VERCEL = {
    "ai.operationId": "ai.streamText.doStream",
    "ai.model.provider": "openai",
    "ai.model.id": "gpt-4o",
    "ai.usage.inputTokens": 100,
    "ai.usage.outputTokens": 7,
    "ai.usage.cachedInputTokens": 60,
    "ai.prompt.messages": json.dumps(
        [
            {"role": "user", "content": [{"type": "text", "text": "Weather?"}]},
            {"role": "tool", "content": [RAIN]},
        ]
    ),
    "ai.response.text": "",
    "ai.response.toolCalls": json.dumps([{"toolCallId": "c1", "toolName": "look", "input": '{"a": 1}'}]),
    "ai.response.finishReason": "tool-calls",
}


def read(attributes, name="step", scope="other", **more):
    return trace_of(run(span(name, 0, 1, attrs=attributes, **more), framework=None), scope=scope).spans[0]


@pytest.mark.parametrize(
    "attributes",
    [OLDER_NAMES, OPENINFERENCE, STRUCTURED, MLFLOW, LANGFUSE, VERCEL],
    ids=["older", "openinference", "today", "mlflow", "langfuse", "vercel"],
)
def test_a_model_call_reads_the_same_under_any_names(attributes):
    call = read(attributes)
    assert (call.kind, call.provider, call.model) == ("model", "openai", "gpt-4o")
    assert (call.input_tokens, call.output_tokens, call.cache_read_tokens) == (100, 7, 60)
    assert {key: call.attributes[key] for key in CONVERSATION} == CONVERSATION
    assert call.attributes["gen_ai.response.finish_reasons"] == ["tool_call"]


@pytest.mark.parametrize(
    "attributes",
    [
        {"mlflow.spanType": '"TOOL"', "mlflow.spanInputs": '{"a": 1}', "mlflow.spanOutputs": '"rain"'},
        {"ai.operationId": "ai.toolCall", "ai.toolCall.args": '{"a": 1}', "ai.toolCall.result": '"rain"'},
        {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.args": '{"a": 1}', "gen_ai.output": "rain"},
    ],
)
def test_a_tool_call_reads_the_same_under_any_names(attributes):
    values = read(attributes).attributes
    assert [values[f"gen_ai.tool.call.{key}"] for key in ("arguments", "result")] == [{"a": 1}, "rain"]


def test_only_the_outermost_chain_is_a_workflow():
    chain = {"attrs": {"openinference.span.kind": "CHAIN", "input.value": "Hi"}}
    graph = span("graph", 1, 8, span("node", 2, 7, chat(3, 6), **chain), **chain)
    trace = trace_of(run(span("GET /", 0, 9, graph)), scope="other")
    assert [one.kind for one in trace.spans] == ["other", "workflow", "other", "model"]
    assert trace.spans[1].attributes["gen_ai.input.messages"][0]["parts"][0]["content"] == "Hi"


def test_messages_in_events():
    events = [
        ("gen_ai.user.message", {"content": "Hi"}),
        ("gen_ai.choice", {"message": "Yo", "finish_reason": "max_tokens"}),
    ]
    values = read({"gen_ai.request.model": "m"}, events=events).attributes
    assert [values[key][0]["parts"][0]["content"] for key in CONVERSATION] == ["Hi", "Yo"]
    assert values["gen_ai.response.finish_reasons"] == ["length"]


def test_an_openinference_tool():
    attributes = {
        "openinference.span.kind": "TOOL",
        "input.value": '{"a": 1}',
        "output.value": "rain",
        "session.id": 7,
    }
    events = [("exception", {"exception.type": "KeyError"})]
    used = read(
        attributes | {"error.type": ""},
        "look",
        "openinference.instrumentation.langchain",
        error="x",
        events=events,
    )
    assert (used.tool, used.framework, used.session, used.error_type) == (
        "look",
        "langchain",
        "7",
        "KeyError",
    )
    assert [used.attributes[f"gen_ai.tool.call.{key}"] for key in ("arguments", "result")] == [
        {"a": 1},
        "rain",
    ]


@pytest.mark.parametrize("tokens", ["many", -3, 1.5, True, 10**15, [1]])
def test_a_token_count_that_is_no_count_is_unknown(tokens):
    assert trace_of(run(chat(0, 1, tokens=(tokens, 2)))).totals.input_tokens is None


@pytest.mark.parametrize(
    "text", ['[{"role": "user", "par', "[" * 150 + "]" * 150, "[" * 50_000, "plain"], ids=len
)
def test_messages_that_cannot_be_parsed_stay_text(text):
    messages = read({"gen_ai.input.messages": text}).attributes["gen_ai.input.messages"]
    assert messages == [{"role": "user", "parts": [{"type": "text", "content": text}]}]


def test_messages_of_any_shape_get_the_promised_one():
    odd = json.dumps([3, {"role": 5, "parts": [None, {"type": 1}, {"type": "text", "content": {"a": 1}}]}])
    first, second = read({"gen_ai.input.messages": odd}).attributes["gen_ai.input.messages"]
    assert (first["parts"], second["role"]) == ([{"type": "text", "content": "3"}], "5")
    assert [part["content"] for part in second["parts"]] == ["", '{"type":1}', '{"a":1}']
