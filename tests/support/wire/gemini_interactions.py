"""Gemini's Interactions API: a reply is a list of steps, and thoughts are counted apart."""

from examples.scripted_model.protocol import Protocol


class Interactions(Protocol):
    path = r"/interactions$"

    def error(self, status, message):
        return {"event_type": "error", "error": {"code": "api_error", "message": message}}

    def whole(self, answer):
        reply, steps = answer.reply, []
        if reply.reasoning:
            steps.append({"type": "thought", "summary": [_text(reply.reasoning)]})
        if reply.text:
            steps.append({"type": "model_output", "content": [_text(reply.text)]})
        return _state(answer) | {"steps": steps + [_call(call, call.arguments) for call in answer.calls]}

    def events(self, answer):
        yield {"event_type": "interaction.created", "interaction": {"id": answer.id, "status": "in_progress"}}
        yield _step("start", 0, step={"type": "thought"})
        for word in answer.reasoning_words():
            yield _step("delta", 0, delta={"type": "thought_summary", "content": _text(word)})
        yield _step("start", 1, step={"type": "model_output"})
        for word in answer.words():
            yield _step("delta", 1, delta=_text(word))
        for index, call in enumerate(answer.calls, 2):
            yield _step("start", index, step=_call(call, {}))
            for piece in (call.json[:5], call.json[5:]):
                yield _step("delta", index, delta={"type": "arguments_delta", "arguments": piece})
        yield {"event_type": "interaction.completed", "interaction": _state(answer)}
        yield "[DONE]"


def _text(text):
    return {"type": "text", "text": text}


def _call(call, arguments):
    return {"type": "function_call", "id": call.id, "name": call.name, "arguments": arguments}


def _step(kind, index, **fields):
    return {"event_type": f"step.{kind}", "index": index, **fields}


def _state(answer):
    status = answer.finish(stop="completed", tool_call="requires_action", length="incomplete")
    state = {"id": answer.id, "model": answer.model, "status": status}
    if usage := answer.reply.usage:
        state["usage"] = {
            "total_input_tokens": usage.input,
            "total_cached_tokens": usage.cache_read,
            "total_output_tokens": usage.output - usage.reasoning,
            "total_thought_tokens": usage.reasoning,
            "total_tokens": usage.input + usage.output,
        }
    return state
