"""Ollama: JSON lines, no reply id, no call ids, and `stop` even after tool calls."""

import json

from examples.scripted_model.protocol import Protocol
from examples.scripted_model.script import Reply

from .base import Embeddings


class Ollama(Protocol):
    path = r"/api/chat$"
    stream_type = "application/x-ndjson"

    def streams(self, path, body):
        return body.get("stream", True)

    def error(self, status, message):
        return {"error": message}

    def frame(self, event):
        return json.dumps(event) + "\n"

    def whole(self, answer):
        reply = answer.reply
        message = {"content": reply.text or "", "thinking": reply.reasoning, "tool_calls": _calls(answer)}
        return {**_line(answer, **{k: v for k, v in message.items() if v}), **_ending(answer)}

    def events(self, answer):
        for word in answer.reasoning_words():
            yield _line(answer, thinking=word)
        for word in answer.words():
            yield _line(answer, content=word)
        if answer.calls:
            yield _line(answer, tool_calls=_calls(answer))
        yield {**_line(answer), **_ending(answer)}


class OllamaEmbeddings(Embeddings):
    path = r"/api/embed$"
    error = Ollama.error

    def whole(self, answer):
        vectors = self.vectors(answer.request["input"], answer.request.get("dimensions"))
        usage = answer.reply.usage
        return {"model": answer.model, "embeddings": vectors, "prompt_eval_count": usage and usage.input}


def _line(answer, **message):
    message = {"role": "assistant", "content": "", **message}
    return {"model": answer.model, "created_at": "2025-01-01T00:00:00Z", "message": message, "done": False}


def _calls(answer):
    return [{"function": {"name": call.name, "arguments": call.arguments}} for call in answer.calls]


def _ending(answer):
    usage = answer.reply.usage
    counts = {"prompt_eval_count": usage.input, "eval_count": usage.output} if usage else {}
    return {"done": True, "done_reason": answer.finish(tool_call="stop"), **counts}


class OllamaModelInfo(Protocol):
    """LiteLLM asks for it, to price a call."""

    path = r"/api/show$"
    unscripted = Reply()

    def model(self, path, body):
        return "model information"

    def whole(self, answer):
        return {}
