"""Reads Gemini's replies and chunks, after the SDK has renamed some of their fields to snake case."""

from time import perf_counter
from typing import Any

from samespan.providers.formats.reply import Format, Reply
from samespan_core.operations import Tokens


def read(reply: Reply, data: dict[str, Any]) -> None:
    reply.id, reply.model = data.get("response_id"), data.get("model_version")
    for place, candidate in enumerate(data.get("candidates") or ()):
        has_output = False
        for part in (candidate.get("content") or {}).get("parts") or ():
            if part.get("function_call") or part.get("functionCall"):
                reply.called_tools = has_output = True
            elif part.get("thought") and place == 0:
                reply.reasoned(part.get("text"))
            has_output = has_output or bool(part.get("text"))
        if has_output and reply.streamed:
            reply.chunk_times.append(perf_counter())
        if reason := candidate.get("finish_reason"):
            reply.finished(candidate.get("index") or place, reason)
    if (data.get("prompt_feedback") or {}).get("blockReason"):
        reply.finished(0, "content_filter")
    if usage := data.get("usage_metadata"):
        thoughts = usage.get("thoughtsTokenCount")
        reply.tokens = Tokens(
            _sum(usage.get("promptTokenCount"), usage.get("toolUsePromptTokenCount")),
            _sum(usage.get("candidatesTokenCount"), thoughts),
            usage.get("cachedContentTokenCount"),
            None,
            thoughts,
        )


def _sum(first: int | None, second: int | None) -> int | None:
    return second if first is None else first + (second or 0)


FORMAT = Format(read, lambda body: ())
