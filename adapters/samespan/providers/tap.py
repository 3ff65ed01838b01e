"""Records on the running model call what an SDK sends and receives, whoever opened that call."""

from collections.abc import Callable
from typing import Any

from samespan.providers import requested_calls
from samespan.providers.formats.reply import Body, Format, Output, Reply
from samespan.providers.plain import PlainCall
from samespan_core.operations import EmbeddingCall, ModelCall, Response

# A server that answers in the wrong shape is for the SDK to complain about, as is a caller's wrong request.
WRONG_SHAPE = (AttributeError, TypeError, LookupError, ValueError)


def record_request(
    call: ModelCall,
    api: Format,
    body: Body,
    url: object,
    provider: str,
    read_error: Callable[[Response, BaseException], None] | None = None,
) -> None:
    """A request is about to leave. `provider` counts where neither the host nor an adapter says better."""
    call.reaches(url, provider)
    call.request_sent(body)
    call.read_error = read_error
    if isinstance(call.reader, PlainCall):
        record_input(call, api, body)


def record_input(call: ModelCall, api: Format, body: Body) -> None:
    if call.wants_content:
        try:
            messages, tools = list(api.messages(body)), list(api.tools(body))
        except WRONG_SHAPE:
            return
        call.record_input(messages, tools)


def new_reply(api: Format, call: ModelCall, key: object) -> Reply:
    """Begin the reply to one of a call's requests. `key` tells it from the others in `call.replies`."""
    call.add_reply(key, reply := Reply(api, call))
    if isinstance(call.reader, PlainCall) and (call.wants_content or requested_calls.are_wanted(call)):
        reply.output = Output(call.wants_content)
    return reply


def read(api: Format, call: ModelCall, key: object, data: object) -> None:
    """Read a whole reply, or one event of a stream."""
    if type(data) is dict:
        reply: Any = call.replies.get(key) or new_reply(api, call, key)
        try:  # noqa: SIM105 - this runs for every chunk
            api.read(reply, data)
        except WRONG_SHAPE:
            pass


def record_embeddings(call: EmbeddingCall, model: Any, input_tokens: Any, vector: object) -> None:
    """One batch was answered. `vector` is any of its embeddings."""
    call.batch_answered(model, input_tokens)
    if isinstance(vector, list):
        call.dimensions = len(vector)
    elif isinstance(vector, str):
        # Base64 of 32-bit floats.
        call.dimensions = len(vector.rstrip("=")) * 3 // 4 // 4
