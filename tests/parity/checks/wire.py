"""Model spans say what went over the wire. The scripted server is the witness, for Chat Completions."""

import json

from ..expected import message, reasoning, tool_call, tool_result
from ..recording import PORT, SECONDS
from .values import describe, mismatches

_SETTINGS = ("temperature", "top_p", "seed", "frequency_penalty", "presence_penalty")
_KNOWN_ENDINGS = ("stop", "length", "content_filter", "tool_call")


def faults(recording):
    scenario, server = recording.scenario, recording.server
    if not scenario.all_recorded or any("/chat/completions" not in r.path for r in server.requests):
        return
    answers = [a for a in server.answers if a.reply.status == 200 and not (a.reply.breaks or a.reply.gate)]
    chats = [node for node in recording.our_nodes if node.operation == "chat"]
    completed = [node for node in chats if node.has_reply and not node.attributes.get("samespan.cache.hit")]
    for node in sorted(completed, key=lambda node: node.span.start_time) if server.requests else ():
        candidates = [answer for answer in answers if answer.requested_model == node.get("request.model")]
        if not candidates:
            yield f"{node}: the server answered no such call"
            continue
        judged = [
            (list(_compare(node, a, recording)), a) for a in candidates[: None if scenario.concurrent else 1]
        ]
        found, answer = min(judged, key=lambda pair: len(pair[0]))
        answers.remove(answer)
        yield from (f"{node}: {fault}" for fault in found)
    # A framework's model class may raise on a reply that it finds unfit. The span still names that reply.
    refused = [node.get("response.id") for node in chats if node not in completed and not node.outcome]
    answers = [answer for answer in answers if answer.id not in refused]
    if len(answers) > sum(node.outcome == "cancelled" for node in chats):
        yield f"no span for the replies {[answer.id for answer in answers]}"


def _compare(node, answer, recording):
    yield from mismatches(node.attributes, _request(answer.request) | _response(answer))
    if not (recording.content_on_spans and recording.scenario.verbatim):
        return
    yield from mismatches(node.attributes, {"output.messages": [_reply(answer)]})
    sent = [_message(item) for item in answer.request["messages"]]
    recorded = [_without(item, "name") for item in node.get("input.messages") or ()]
    if recorded != sent:
        yield describe("input.messages", recorded, sent)
    offered = [
        {"type": "function", **_without(t["function"], "strict")} for t in answer.request.get("tools") or ()
    ]
    if (node.get("tool.definitions") or []) != offered:
        yield describe("tool.definitions", node.get("tool.definitions"), offered)


def _request(body):
    return {f"request.{key}": body.get(key) for key in _SETTINGS} | {
        "request.max_tokens": body.get("max_completion_tokens", body.get("max_tokens")),
        "request.stop_sequences": body.get("stop"),
        "request.stream": body.get("stream") or None,
        "response.time_to_first_chunk": SECONDS if body.get("stream") else None,
        "server.address": "127.0.0.1",
        "server.port": PORT,
    }


def _response(answer):
    usage = answer.reply.usage
    return {
        "response.id": answer.id,
        "response.model": answer.model,
        "response.finish_reasons": [_ending(answer)],
        "usage.input_tokens": usage and usage.input,
        "usage.output_tokens": usage and usage.output,
        "usage.cache_read.input_tokens": (usage and usage.cache_read) or None,
        "usage.reasoning.output_tokens": (usage and usage.reasoning) or None,
    }


def _ending(answer):
    return answer.finish() if answer.finish() in _KNOWN_ENDINGS else "error"


def _reply(answer):
    thought, words = answer.reply.reasoning, answer.reply.text
    calls = [tool_call(call.id, call.name, call.arguments) for call in answer.calls]
    parts = filter(None, [thought and reasoning(thought), words, *calls])
    return message("assistant", *parts, finish_reason=_ending(answer))


def _message(sent):
    content = sent.get("content") or []
    texts = [content] if isinstance(content, str) else [block["text"] for block in content]
    if sent["role"] == "tool":
        return message("tool", tool_result(sent["tool_call_id"], "".join(texts)))
    calls = [
        tool_call(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
        for call in sent.get("tool_calls") or ()
    ]
    thought = [reasoning(sent["reasoning_content"])] if sent.get("reasoning_content") else []
    return message(sent["role"], *thought, *texts, *calls)


def _without(mapping, key):
    return {name: value for name, value in mapping.items() if name != key}
