"""The `google-genai` package."""

import re
from typing import Any

from samespan.providers import tap
from samespan.providers.formats.gemini import FORMAT
from samespan_core.hooks import ChunkHook, Hook, Observer
from samespan_core.operations import EmbeddingCall, ModelCall, running
from samespan_core.operations.client import ClientCall


class _Request(Observer):
    def on_result(self, result: Any) -> None:
        body = {**result.data, "stream": ":stream" in result.url} if isinstance(result.data, dict) else {}
        provider = "vertex" if self.call.instance.vertexai else "gemini"
        if (call := running(ModelCall)) and re.search(r"enerateContent(\?|$)", result.url):
            tap.record_request(call, FORMAT, body, result.url, provider)
        elif (embedding := running(EmbeddingCall)) and "embed" in result.url.lower():
            embedding.reaches(result.url, provider)


def _read_reply(call: ClientCall, data: Any) -> None:
    if type(call) is ModelCall and call.wire is not None:
        tap.read(FORMAT, call, data.get("response_id"), data)


TAP_HOOKS: list[Hook | ChunkHook] = [
    Hook(
        "google.genai._api_client:BaseApiClient._build_request",
        _Request,
        when=lambda _: running(ClientCall),
        needs="google-genai",
    ),
    ChunkHook(
        "google.genai.types:GenerateContentResponse._from_response",
        _read_reply,
        "response",
        needs="google-genai",
    ),
]
PLAIN_HOOKS: list[Hook] = []
