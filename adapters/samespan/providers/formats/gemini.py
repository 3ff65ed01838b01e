"""Gemini's `generateContent` and its embeddings. A stream's chunks have the shape of a whole reply."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any

from samespan.providers.formats import chat_messages
from samespan.providers.formats.reply import Body, Format, Json, Reply
from samespan_core.base.messages import (
    Message,
    Part,
    Reasoning,
    ServerToolRequest,
    ServerToolResponse,
    Text,
    ToolDefinition,
    ToolRequest,
    ToolResponse,
)
from samespan_core.operations import Tokens, media

_STANDARD_BASE64 = str.maketrans("-_", "+/")


def read(reply: Reply, data: Json) -> None:
    reply.id, reply.model = data.get("responseId") or reply.id, data.get("modelVersion") or reply.model
    has_output = False
    for place, candidate in enumerate(data.get("candidates") or ()):
        choice = candidate.get("index") or place
        for part in (candidate.get("content") or {}).get("parts") or ():
            has_output = _read_part(reply, part, choice) or has_output
        if (reason := candidate.get("finishReason")) and reason != "FINISH_REASON_UNSPECIFIED":
            reply.finished(choice, reason)
    if has_output and reply.streamed:
        reply.chunk_times.append(perf_counter())
    if (data.get("promptFeedback") or {}).get("blockReason"):
        reply.finished(0, "content_filter")
    if usage := data.get("usageMetadata"):
        tier = usage.get("serviceTier") or usage.get("trafficType") or ""
        if tier and "unspecified" not in (tier := tier.lower()):
            # Vertex has longer names for the Gemini API's tiers.
            reply.service_tier = "standard" if tier == "on_demand" else tier.removeprefix("on_demand_")
        names = ("prompt", "toolUsePrompt", "candidates", "thoughts", "cachedContent", "total")
        read_usage(reply, *(usage.get(f"{name}TokenCount") for name in names))
    if data.get("error"):
        reply.failed(data["error"].get("status"))


def read_usage(reply: Reply, *counts: int | None) -> None:
    """Google counts the results of its own tools apart from the input, and thoughts apart from the output."""
    prompt, tool_results, answer, thoughts, cached, total = counts
    sent, received = _sum(prompt, tool_results), _sum(answer, thoughts)
    if received is None and sent == total and reply.finish_reasons:
        # A count of 0 is left out.
        received = 0
    if tokens := Tokens(sent, received, cached, None, thoughts).checked():
        reply.tokens, reply.has_total = tokens, True


def _sum(first: int | None, second: int | None) -> int | None:
    return second if first is None else first + (second or 0)


def _read_part(reply: Reply, part: Json, choice: int) -> bool:
    """Says whether the part has output in it."""
    text, output = part.get("text"), reply.output
    if text is not None:
        if not part.get("thought"):
            if output is not None:
                output.add_text(text, "text", choice)
        elif choice == 0:
            reply.reasoned(text)
        return bool(text)
    if call := part.get("functionCall"):
        reply.called_tools = True
    # Vertex can stream a call's arguments, in later parts that have no name.
    if output is not None and (not call or call.get("name")) and (found := _part(part)) is not None:
        output.add_part(found, choice=choice)
    return bool(call or "inlineData" in part or "executableCode" in part)


def _part(part: Body) -> Part | None:
    """In a request, the SDK writes the fields inside a part in snake case, which the API takes too."""
    if (text := part.get("text")) is not None:
        return Reasoning(text) if part.get("thought") else Text(text)
    if call := part.get("functionCall"):
        return ToolRequest(call.get("id"), call.get("name"), call.get("args"))
    if result := part.get("functionResponse"):
        return ToolResponse(result.get("id"), _result_text(result.get("response")))
    if blob := part.get("inlineData"):
        data = blob.get("data") or ""
        return media.blob(_mime_type(blob), lambda: data.translate(_STANDARD_BASE64))
    if file := part.get("fileData"):
        return media.uri(file.get("fileUri") or file.get("file_uri") or "", _mime_type(file))
    if code := part.get("executableCode"):
        return ServerToolRequest(code.get("id"), "code_execution", {"code": code.get("code")})
    if result := part.get("codeExecutionResult"):
        return ServerToolResponse(result.get("id"), None, result.get("output"))
    return None


def _mime_type(holder: Body) -> Any:
    return holder.get("mimeType") or holder.get("mime_type")


def _result_text(response: Any) -> str:
    """The API takes only an object, so clients put a tool's text in one."""
    if isinstance(response, dict) and len(response) == 1:
        response = response.get("output", response.get("result", response))
    return chat_messages.as_text(response)


def _parts(content: Body) -> list[Part]:
    return [found for part in content.get("parts") or () if (found := _part(part)) is not None]


def _messages(body: Body) -> Iterator[Message]:
    if system := body.get("systemInstruction"):
        yield Message("system", tuple(_parts(system)))
    for content in body.get("contents") or ():
        role = "assistant" if content.get("role") == "model" else "user"
        yield from chat_messages.with_results_apart(role, _parts(content))


def _tools(body: Body) -> Iterator[ToolDefinition]:
    for tool in body.get("tools") or ():
        for kind, functions in tool.items():
            if kind != "functionDeclarations":
                yield ToolDefinition(kind, type=kind)
                continue
            for function in functions:
                names = ("parameters", "parametersJsonSchema", "parameters_json_schema")
                schema = next(filter(None, map(function.get, names)), None)
                yield ToolDefinition(function["name"], function.get("description"), schema)


def embeddings(data: Json) -> tuple[int | None, object]:
    """The input tokens of a reply to `embedContent`, `batchEmbedContents` or `predict`, and one vector."""
    predicted = [prediction["embeddings"] for prediction in data.get("predictions") or ()]
    found = predicted or data.get("embeddings") or [data["embedding"]]
    tokens = (data.get("usageMetadata") or {}).get("promptTokenCount")
    counts: list[Any] = [(embedding.get("statistics") or {}).get("token_count") for embedding in found]
    if tokens is None and None not in counts:
        tokens = int(sum(counts))
    return tokens, found[0].get("values")


FORMAT = Format(read, _messages, _tools)
