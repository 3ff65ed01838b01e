"""Bedrock: the model is in the path, and a stream is in AWS's binary event format."""

import base64
import json
import re
import struct
import zlib
from urllib.parse import unquote

from examples.scripted_model.protocol import Protocol

from .anthropic import Anthropic


class _Bedrock(Protocol):
    stream_type = "application/vnd.amazon.eventstream"

    def model(self, path, body):
        return unquote(re.search(r"/model/([^/]+)/", path)[1])

    def streams(self, path, body):
        return path.endswith("-stream")

    def headers(self, answer):
        return {"x-amzn-requestid": answer.id}

    def error(self, status, message):
        return {"message": message, "__type": "ValidationException"}

    def frame(self, event):
        if "__type" in event:
            return _framed("exception", "modelStreamErrorException", {"message": event["message"]})
        return _framed("event", *self.named(event))


class Converse(_Bedrock):
    path = r"/model/[^/]+/converse(-stream)?$"

    def named(self, event):
        [(name, payload)] = event.items()
        return name, payload

    def whole(self, answer):
        reply, blocks = answer.reply, []
        if reply.reasoning:
            blocks.append({"reasoningContent": {"reasoningText": {"text": reply.reasoning}}})
        if reply.text:
            blocks.append({"text": reply.text})
        blocks += [
            {"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}} for c in answer.calls
        ]
        return (
            {"output": {"message": {"role": "assistant", "content": blocks}}}
            | _stop(answer)
            | _counts(answer)
        )

    def events(self, answer):
        yield {"messageStart": {"role": "assistant"}}
        for word in answer.reasoning_words():
            yield _delta(0, reasoningContent={"text": word})
        for word in answer.words():
            yield _delta(1, text=word)
        yield {"contentBlockStop": {"contentBlockIndex": 1}}
        for index, call in enumerate(answer.calls, 2):
            start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
            yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
            yield from (_delta(index, toolUse={"input": piece}) for piece in (call.json[:5], call.json[5:]))
            yield {"contentBlockStop": {"contentBlockIndex": index}}
        yield {"messageStop": _stop(answer)}
        yield {"metadata": _counts(answer)}


class _Invoke(_Bedrock):
    path = r"/model/[^/]+/invoke(-with-response-stream)?$"

    def named(self, event):
        return "chunk", {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}


class InvokeAnthropic(_Invoke, Anthropic):
    """InvokeModel, with Claude's bodies."""


class VerbatimInvoke(_Invoke):
    """Answers with this body or these chunks. `counts` go in headers, by names such as `input`."""

    def __init__(self, reply, **counts):
        self.reply, self.counts = reply, counts

    def headers(self, answer):
        return {f"x-amzn-bedrock-{name.replace('_', '-')}-token-count": n for name, n in self.counts.items()}

    def whole(self, answer):
        return self.reply

    events = whole


class VerbatimConverse(VerbatimInvoke):
    path, named = Converse.path, Converse.named


def _delta(index, **delta):
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


def _stop(answer):
    words = {"length": "max_tokens", "tool_call": "tool_use", "content_filter": "content_filtered"}
    return {"stopReason": answer.finish(stop="end_turn", **words)}


def _counts(answer):
    counts = {"metrics": {"latencyMs": 1}}
    if usage := answer.reply.usage:
        counts["usage"] = {
            "inputTokens": usage.input - usage.cache_read - usage.cache_write,
            "cacheReadInputTokens": usage.cache_read,
            "cacheWriteInputTokens": usage.cache_write,
            "outputTokens": usage.output,
            "totalTokens": usage.input + usage.output,
        }
    return counts


def _framed(kind, name, payload):
    """Two lengths and their checksum, the headers, the payload, and a checksum of it all."""
    headers, body = b"", json.dumps(payload).encode()
    for key, value in (
        (":message-type", kind),
        (f":{kind}-type", name),
        (":content-type", "application/json"),
    ):
        headers += bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))
