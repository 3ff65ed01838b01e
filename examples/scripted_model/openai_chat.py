"""OpenAI Chat Completions, also as Azure OpenAI and DashScope's compatible mode serve it."""

from .protocol import Protocol


class OpenAIChat(Protocol):
    path = r"/chat/completions$"

    def model(self, path, body):
        # Azure names the deployment in the path, and the body may then have no model.
        return body.get("model") or path.split("/")[-3]

    def whole(self, answer):
        message = {"role": "assistant", "content": answer.reply.text}
        if answer.reply.reasoning:
            message["reasoning_content"] = answer.reply.reasoning
        if answer.calls:
            message["tool_calls"] = [_call(call, call.json) for call in answer.calls]
        choice = {"index": 0, "message": message, "finish_reason": answer.finish(tool_call="tool_calls")}
        document = _envelope(answer, "chat.completion", [choice])
        if answer.reply.usage:
            document["usage"] = self.usage(answer.reply.usage)
        return document

    def events(self, answer):
        def chunk(finish=None, **delta):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            return _envelope(answer, "chat.completion.chunk", [choice])

        yield chunk(role="assistant", content="")
        for word in answer.reasoning_words():
            yield chunk(reasoning_content=word)
        for word in answer.words():
            yield chunk(content=word)
        for index, call in enumerate(answer.calls):
            yield chunk(tool_calls=[{"index": index, **_call(call, "")}])
            for piece in (call.json[:5], call.json[5:]):
                yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        yield from self.last_events(answer, chunk(answer.finish(tool_call="tool_calls")))
        yield "[DONE]"

    def last_events(self, answer, finish_chunk):
        yield finish_chunk
        if answer.reply.usage and (answer.request.get("stream_options") or {}).get("include_usage"):
            yield {**finish_chunk, "choices": [], "usage": self.usage(answer.reply.usage)}

    def usage(self, usage):
        return {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        }


def _envelope(answer, kind, choices):
    return {"id": answer.id, "object": kind, "created": 1, "model": answer.model, "choices": choices}


def _call(call, arguments):
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
