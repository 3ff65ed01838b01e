"""The `ollama` package."""

from typing import Any

from samespan.providers import tap
from samespan.providers.formats.ollama import FORMAT
from samespan.providers.plain import CHAT, EMBEDDINGS, TEXT_COMPLETION, PlainCall, needs_span
from samespan_core.hooks import Call, ChunkHook, Hook
from samespan_core.operations import EmbeddingCall, ModelCall, Response, running
from samespan_core.operations.client import ClientCall

_OPERATIONS = {
    "ChatResponse": CHAT,
    "GenerateResponse": TEXT_COMPLETION,
    "EmbedResponse": EMBEDDINGS,
    "EmbeddingsResponse": EMBEDDINGS,
}
_UNDER_WAY = "ollama"
_REQUESTS = ("ollama:Client._request", "ollama:AsyncClient._request")


def _operation(call: Call) -> str | None:
    return _OPERATIONS.get(call["cls"].__name__)


def _note_request(call: Call) -> None:
    outer, operation = running(ClientCall), _operation(call)
    if outer is None or operation is None or needs_span(operation):
        return
    url = call.instance._client.base_url
    if isinstance(outer, ModelCall):
        tap.record_request(outer, FORMAT, call.get("json") or {}, url, "ollama", _read_error)
    else:
        outer.reaches(url, "ollama")


def _read_error(reply: Response, error: BaseException) -> None:
    if type(error).__name__ == "ResponseError" and vars(error).get("status_code") == -1:
        reply.failed(None)


def _read_reply(call: ClientCall, data: dict[str, Any]) -> None:
    if type(call) is ModelCall:
        tap.read(FORMAT, call, _UNDER_WAY, data)
        # Only the last line has counts, so it does not matter which stream the others were taken for.
        if data.get("done"):
            reply = call.replies.pop(_UNDER_WAY)
            call.add_reply(reply, reply)


def _read_embeddings(call: ClientCall, data: dict[str, Any]) -> None:
    if type(call) is EmbeddingCall:
        vectors = data.get("embeddings") or [data.get("embedding")]
        vector = vectors[0] if isinstance(vectors, list) else None
        tap.record_embeddings(call, data.get("model"), data.get("prompt_eval_count"), vector)


class _PlainCall(PlainCall):
    follows_result = True

    def start(self, call: Call) -> ClientCall:
        model, url = (call.get("json") or {}).get("model"), call.instance._client.base_url
        return self.open(_operation(call) or CHAT, model, "ollama", url, bool(call["stream"]))


TAP_HOOKS: list[Hook | ChunkHook] = [
    *(Hook(target, _note_request, when=lambda _: running(ClientCall)) for target in _REQUESTS),
    *(
        ChunkHook(f"ollama:{reply}.__init__", _read_embeddings if operation == EMBEDDINGS else _read_reply)
        for reply, operation in _OPERATIONS.items()
    ),
]
PLAIN_HOOKS = [
    Hook(target, _PlainCall, when=lambda call: needs_span(_operation(call))) for target in _REQUESTS
]
