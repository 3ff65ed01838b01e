"""Amazon Bedrock, through `botocore` and `aiobotocore`, on which boto3 and aioboto3 are built."""

import re
from contextlib import suppress
from typing import Any

from samespan.providers import tap
from samespan.providers.clients import bedrock_bodies
from samespan.providers.clients.unread import parsed
from samespan.providers.formats import bedrock_converse, bedrock_invoke
from samespan.providers.formats.reply import Json, Reply
from samespan.providers.plain import CHAT, EMBEDDINGS, TEXT_COMPLETION, PlainCall, needs_span
from samespan_core.hooks import Call, Hook, Observer
from samespan_core.operations import EmbeddingCall, ModelCall, Response, running
from samespan_core.operations.client import ClientCall

_REQUESTS = ("botocore.client:BaseClient._make_api_call", "aiobotocore.client:AioBaseClient._make_api_call")
_ACTIONS = frozenset(("Converse", "ConverseStream", "InvokeModel", "InvokeModelWithResponseStream"))
_NOT_LANGUAGE_MODELS = re.compile(r"stability\.|-image-generator|nova-canvas|\.rerank")


def _is_for_a_model(call: Call) -> bool:
    """All that a call to any other AWS service pays for."""
    return (
        call["operation_name"] in _ACTIONS
        and call.instance.meta.service_model.service_name == "bedrock-runtime"
    )


def _invoked(model: str, body: Json) -> str | None:
    """What InvokeModel does. The id of a provisioned model or a profile says nothing, but its body may."""
    if "embed" in model or not body.keys().isdisjoint(("input_type", "embeddingTypes", "dimensions")):
        return EMBEDDINGS
    if _NOT_LANGUAGE_MODELS.search(model) or "taskType" in body:
        return None
    return TEXT_COMPLETION if "prompt" in body or "inputText" in body else CHAT


def _read_error(reply: Response, error: BaseException) -> None:
    if type(error).__name__ == "EventStreamError":
        reply.failed(vars(error)["response"].get("Error", {}).get("Code"))


class _Request(bedrock_bodies.AwaitsStream):
    """Reads one request, with its retries, and its reply into a model or embedding call."""

    _reply: Reply | None = None

    def __init__(self, call: Call) -> None:
        self.call, action, parameters = call, call["operation_name"], call["api_params"]
        self.model, self.streams = parameters.get("modelId"), action.endswith("Stream")
        self.url, self._is_converse = call.instance.meta.endpoint_url, action.startswith("Converse")
        # A body that is an open file is for the SDK to read.
        body = parameters if self._is_converse else parsed(parameters.get("body"))
        self._body: Json = body if isinstance(body, dict) else {}
        self.kind = CHAT if self._is_converse else _invoked(str(self.model), self._body)
        self._api = bedrock_converse.FORMAT if self._is_converse else bedrock_invoke.FORMAT

    def on_start(self) -> None:
        body, self._body = {**self._body, "stream": self.streams}, {}
        if isinstance(self.operation, ModelCall):
            tap.record_request(self.operation, self._api, body, self.url, "bedrock", _read_error)
        else:
            self.operation.reaches(self.url, "bedrock")

    def unread_body(self, result: Any) -> object:
        outer, metadata = self.operation, result.get("ResponseMetadata") or {}
        counted = bedrock_invoke.tokens_in(metadata.get("HTTPHeaders") or {})
        if isinstance(outer, EmbeddingCall):
            outer.batch_answered(None, counted.input)
        elif isinstance(outer, ModelCall):
            reply = self._reply = tap.new_reply(self._api, outer, object())
            reply.id = metadata.get("RequestId")
            if not self._is_converse:
                reply.tokens, reply.service_tier = counted, result.get("serviceTier")
            elif not self.streams:
                self.read_data(result)
        return bedrock_bodies.readable(result.get("stream") or result.get("body"))

    def read_data(self, data: Any) -> None:
        with suppress(*tap.WRONG_SHAPE):
            if self._reply is not None:
                self._api.read(self._reply, data)
            elif isinstance(self.operation, EmbeddingCall):
                vector = bedrock_invoke.vector_in(data)
                self.operation.dimensions = len(vector) if isinstance(vector, list) else None

    def read_event(self, event: Json) -> bool:
        data = event if self._is_converse else parsed(event.get("chunk", {}).get("bytes"))
        if self._reply is None or not isinstance(data, dict):
            return False
        self.read_data(data)
        last = "metadata" if self._is_converse else bedrock_invoke.METRICS
        return last in data and bool(self._reply.finish_reasons)


class _PlainCall(_Request, PlainCall):
    def start(self, call: Call) -> ClientCall | None:
        if self.kind is None or not needs_span(self.kind):
            return None
        return self.open(self.kind, self.model, "bedrock", self.url, self.streams)

    def on_leave(self) -> None:
        """A whole reply is complete and paid for, whether or not the program reads it."""
        if self.streams:
            super().on_leave()


def _read_request(call: Call) -> Observer | None:
    outer = running(ClientCall)
    if outer is None or isinstance(outer.reader, _PlainCall):
        return None
    request = _Request(call)
    request.operation = outer
    return None if request.kind is None or needs_span(request.kind) else request


TAP_HOOKS = [
    Hook(target, _read_request, when=_is_for_a_model, inner=bedrock_bodies.HOOKS) for target in _REQUESTS
]
PLAIN_HOOKS = [Hook(target, _PlainCall, when=_is_for_a_model) for target in _REQUESTS]
