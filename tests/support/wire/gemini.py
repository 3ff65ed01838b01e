"""Gemini: the model is in the path, thoughts are counted apart, and tool calls also end with `STOP`."""

import re

from examples.scripted_model.protocol import Protocol

from .base import Embeddings
from .verbatim import Verbatim


class Gemini(Protocol):
    path = r":(generateContent|streamGenerateContent)$"

    def model(self, path, body):
        return re.search(r"/models/([^:]+):", path)[1]

    def streams(self, path, body):
        return path.endswith("streamGenerateContent")

    def turns(self, body):
        return sum(content.get("role") == "model" for content in body["contents"])

    def error(self, status, message):
        return {"error": {"code": status, "message": message, "status": "UNAVAILABLE"}}

    def whole(self, answer):
        reply = answer.reply
        parts = [{"text": reply.reasoning, "thought": True}, {"text": reply.text}]
        return _last(answer, [part for part in parts if part["text"]] + _calls(answer))

    def events(self, answer):
        for word in answer.reasoning_words():
            yield _response(answer, [{"text": word, "thought": True}])
        for word in answer.words():
            yield _response(answer, [{"text": word}])
        yield _last(answer, _calls(answer) or [{"text": ""}])


class VerbatimGemini(Verbatim):
    model = Gemini.model


class GeminiEmbeddings(Embeddings):
    path = r":batchEmbedContents$"
    model, error = Gemini.model, Gemini.error

    def whole(self, answer):
        requests = answer.request["requests"]
        vectors = self.vectors(requests, requests[0].get("outputDimensionality"))
        return {"embeddings": [{"values": vector} for vector in vectors]}


def _calls(answer):
    return [{"functionCall": {"id": c.id, "name": c.name, "args": c.arguments}} for c in answer.calls]


def _response(answer, parts, **candidate):
    candidate |= {"index": 0, "content": {"role": "model", "parts": parts}}
    return {"responseId": answer.id, "modelVersion": answer.model, "candidates": [candidate]}


def _last(answer, parts):
    finish = answer.finish(stop="STOP", tool_call="STOP", length="MAX_TOKENS", content_filter="SAFETY")
    response = _response(answer, parts, finishReason=finish)
    if usage := answer.reply.usage:
        response["usageMetadata"] = {
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output - usage.reasoning,
            "thoughtsTokenCount": usage.reasoning,
            "totalTokenCount": usage.input + usage.output,
        }
    return response
