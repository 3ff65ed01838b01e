"""OpenAI's older text completions."""

from examples.scripted_model.protocol import Protocol


class OpenAIText(Protocol):
    path = r"/completions$"

    def whole(self, answer):
        prompt = answer.request["prompt"]
        prompts = 1 if isinstance(prompt, str) else len(prompt)
        return _completion(answer, answer.reply.text, answer.finish(), prompts) | _usage(answer.reply.usage)

    def events(self, answer):
        for word in answer.words():
            yield _completion(answer, word, None)
        yield _completion(answer, "", answer.finish())
        if answer.reply.usage and (answer.request.get("stream_options") or {}).get("include_usage"):
            yield _completion(answer, "", None, 0) | _usage(answer.reply.usage)
        yield "[DONE]"


def _usage(usage):
    if not usage:
        return {}
    counts = {"prompt_tokens": usage.input, "completion_tokens": usage.output}
    return {"usage": {**counts, "total_tokens": usage.input + usage.output}}


def _completion(answer, text, finish, count=1):
    choices = [{"index": n, "text": text, "finish_reason": finish, "logprobs": None} for n in range(count)]
    return {
        "id": answer.id,
        "object": "text_completion",
        "created": 1,
        "model": answer.model,
        "choices": choices,
    }
