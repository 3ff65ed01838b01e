"""Bedrock's InvokeModel, whose bodies are in each model maker's format, with Bedrock's own counts added."""

from collections.abc import Iterator, Mapping
from time import perf_counter
from typing import Any

from samespan.providers.formats import anthropic, bedrock_converse, openai
from samespan.providers.formats.reply import Body, Format, Json, Reply
from samespan_core.base.messages import Message, ToolDefinition, ToolRequest
from samespan_core.operations import Tokens

METRICS = "amazon-bedrock-invocationMetrics"
"""In the last chunk of a stream."""
_HEADERS = {
    "inputTokens": "x-amzn-bedrock-input-token-count",
    "outputTokens": "x-amzn-bedrock-output-token-count",
    "cacheReadInputTokens": "x-amzn-bedrock-cache-read-input-token-count",
    "cacheWriteInputTokens": "x-amzn-bedrock-cache-write-input-token-count",
}
_GUARDED = "guardrail_intervened"
_COHERE_ROLES = {"CHATBOT": "assistant", "SYSTEM": "system"}


def tokens_in(headers: Mapping[str, str]) -> Tokens:
    counts = {name: headers.get(header, "") for name, header in _HEADERS.items()}
    return bedrock_converse.tokens({name: int(count) for name, count in counts.items() if count.isdecimal()})


def read(reply: Reply, data: Json) -> None:
    """The maker's counts have more detail, so Bedrock's stand only where those are not whole."""
    counted = bedrock_converse.tokens(data[METRICS]) if METRICS in data else reply.tokens
    is_guarded = (
        data.get("amazon-bedrock-guardrailAction") == "INTERVENED" or _GUARDED in reply.finish_reasons
    )
    try:
        _read_body(reply, data)
    finally:
        if is_guarded:
            reply.finished(0, _GUARDED)
        if counted and None not in counted[:2] and (reply.tokens is None or None in reply.tokens[:2]):
            reply.tokens = counted


def _read_body(reply: Reply, data: Json) -> None:
    if "choices" in data:
        openai.read(reply, data)
        for choice in data["choices"]:
            # Mistral and DeepSeek depart from OpenAI's format.
            if choice.get("stop_reason") and not choice.get("finish_reason"):
                reply.finished(choice.get("index") or 0, choice["stop_reason"])
            if reply.streamed and (choice.get("message") or {}).get("content"):
                reply.chunk_times.append(perf_counter())
    elif data.get("type") not in (None, "completion"):
        anthropic.read(reply, data)
    elif not bedrock_converse.KEYS.isdisjoint(data):
        bedrock_converse.read(reply, data)
    else:
        _read_text(reply, data)


def _first(holder: Body, *names: str) -> Any:
    return next((holder[name] for name in names if holder.get(name) is not None), None)


def _read_text(reply: Reply, data: Json) -> None:
    """Titan, Llama, Mistral, Cohere and Claude's older API differ only in their names for things."""
    choices = _first(data, "results", "outputs", "generations") or [data]
    for place, choice in enumerate(choices):
        index = choice.get("index") or place
        text = _first(choice, "outputText", "generation", "text", "completion")
        if text and text != "<EOS_TOKEN>":
            if reply.streamed:
                reply.chunk_times.append(perf_counter())
            if reply.output is not None:
                reply.output.add_text(text, choice=index)
        for call in choice.get("tool_calls") or ():
            reply.called_tools = True
            if reply.output is not None:
                reply.output.add_part(ToolRequest(None, call.get("name"), call.get("parameters")))
        if reason := _first(choice, "completionReason", "stop_reason", "finish_reason"):
            reply.finished(index, reason)
    # A stream's counts are not known to be whole before Bedrock's own.
    sent = _first(data, "inputTextTokenCount", "prompt_token_count")
    received = [_first(choice, "tokenCount", "generation_token_count") for choice in choices]
    if not reply.streamed and sent is not None and None not in received:
        reply.tokens = Tokens(sent, sum(received))


def vector_in(data: Json) -> object:
    """One embedding of a reply from Titan, Nova or Cohere. Some are listed by their type of number."""
    found: Any = _first(data, "embedding", "embeddings", "embeddingsByType")
    while isinstance(found, dict) or (found and isinstance(found[0], dict | list)):
        found = found.get("embedding") or next(iter(found.values())) if isinstance(found, dict) else found[0]
    return found


def _format_of(body: Body) -> Format:
    if "anthropic_version" in body:
        return anthropic.FORMAT
    content = (body.get("messages") or [{}])[0].get("content")
    is_nova = isinstance(content, list) and content and "type" not in content[0]
    return bedrock_converse.FORMAT if is_nova else openai.FORMAT


def _messages(body: Body) -> Iterator[Message]:
    if "messages" in body:
        yield from _format_of(body).messages(body)
        return
    if body.get("preamble"):
        yield Message("system", body["preamble"])
    for turn in body.get("chat_history") or ():
        yield Message(_COHERE_ROLES.get(turn["role"], "user"), turn.get("message") or "")
    if isinstance(text := _first(body, "prompt", "inputText", "message"), str):
        yield Message("user", text)


def _tools(body: Body) -> Iterator[ToolDefinition]:
    yield from _format_of(body).tools(body)


FORMAT = Format(read, _messages, _tools)
