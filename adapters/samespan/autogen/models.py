"""Model calls. The client that really answers owns the span, so each attempt of a wrapper has its own."""

import time
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.autogen import clients, messages
from samespan.autogen.agents import Turn
from samespan.autogen.classes import is_a, is_overridden
from samespan.autogen.errors import AutoGenReader
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks import Call, Observer, Progress
from samespan_core.operations import ModelCall, Response, Tokens

_WRAPPER = create_key("samespan.autogen.wrapper")
_OVERRIDE = create_key("samespan.autogen.override")


def read_call(call: Call) -> Observer | None:
    """Choose the reader for a call of `create` or `create_stream`."""
    client, context = call.instance, CURRENT.get()
    override: Any = context.get(_OVERRIDE)
    if override and override.client is client and override.operation is context.get(OPERATION):
        return override.read_base_call(call)  # type: ignore[no-any-return]
    if outer := _ClientCall.running(client):
        _record_input(outer.operation, call)
        return None
    # A call without tools may be for something else, such as a summary of the history.
    if (tools := call.get("tools")) and (turn := Turn.running()):
        turn.offered_tools = _reusable(tools)
    wrapper: Any = context.get(_WRAPPER)
    reaches_provider = clients.reaches_provider(client)
    is_reentry = wrapper is not None and wrapper.client is client
    if is_reentry and not reaches_provider:
        return None
    if wrapper is not None:
        wrapper.needs_span = False
    if reaches_provider and not is_overridden(type(client), call.site.method):
        return _ClientCall(call)
    if not is_reentry and clients.held_client(client) is not None:
        return _WrapperCall(call)
    return _OverriddenCall(call, context) if reaches_provider else _ClientCall(call)


def _start(call: Call, client: Any, outer: Context | None = None, start_time: int | None = None) -> ModelCall:
    model, provider, url, parameters = clients.target(client, call.get("extra_create_args"))
    return ModelCall(
        call.framework,
        model,
        provider=provider,
        url=url,
        parameters=parameters,
        stream=call.site.method == "create_stream",
        json_output=bool(call.get("json_output")),
        start_time=start_time,
        parent_context=outer,
    )


def _record_input(operation: ModelCall, call: Call) -> None:
    if operation.wants_content:
        history = messages.history(_reusable(call["messages"]), operation.agent_name)
        operation.record_input(history, messages.definitions(_reusable(call.get("tools"))))


def _reusable(items: Any) -> Any:
    """The items, unless they are an iterator: reading that would take them away from the client."""
    return items if hasattr(items, "__len__") else ()


def _record_result(operation: ModelCall, client: Any, result: Any) -> None:
    if not is_a(result, "CreateResult"):
        return
    wire, response = operation.wire, operation.response
    # The replay client calls every reply cached.
    if result.cached and wire is None and not is_a(client, "ReplayChatCompletionClient"):
        operation.cache_hit = True
    response.finish_reasons = (result.finish_reason,)
    response.called_tools = isinstance(result.content, list) and bool(result.content)
    response.tokens = Tokens(result.usage.prompt_tokens, result.usage.completion_tokens)
    if operation.wants_content:
        operation.record_output(messages.reply(result, wire.reasoning if wire else None))


def _end(operation: ModelCall, client: Any, ending: Any) -> None:
    """End a call with its result or exception."""
    try:
        if isinstance(ending, BaseException):
            operation.error = ending
        _record_result(operation, client, ending)
    finally:
        operation.end()


class _ClientCall(AutoGenReader[ModelCall]):
    """Reads the call of a client that answers by itself."""

    def start(self, call: Call) -> ModelCall:
        return _start(call, call.instance)

    def read_input(self, call: Call) -> None:
        _record_input(self.operation, call)

    def on_item(self, item: Any) -> Progress | None:
        if type(item) is not str:
            return Progress.FINAL if is_a(item, "CreateResult") else None
        if self.operation.wire_chunk_times:
            return Progress.SKIP_CLASS
        if item:
            self.operation.chunk_times.append(time.perf_counter())
        return None

    def on_result(self, result: Any) -> None:
        _record_result(self.operation, self.call.instance, result)


class _Override:
    """A subclass's method while it runs. Its calls to the base class share its span, even if they overlap.

    One that turns to another model gets a span beside it.
    """

    calls_under_way = 0
    last_ending: Any = None
    """The result or exception of the latest call to the base class."""
    last_model: str | None = None

    def __init__(self, operation: ModelCall, client: Any, outer: Context) -> None:
        self.operation, self.client, self.outer = operation, client, outer

    def read_base_call(self, call: Call) -> Observer:
        model = clients.target(self.client, call.get("extra_create_args")).model
        is_other_model = model != self.last_model and (self.calls_under_way or self.last_ending is not None)
        if is_other_model and not self.calls_under_way and not self.operation.ended:
            _end(self.operation, self.client, self.last_ending)
        if is_other_model or self.operation.ended:
            return _OverriddenCall(call, self.outer)
        _record_input(self.operation, call)
        self.calls_under_way += 1
        self.last_model = model
        return _BaseCall(call, self)

    def release(self) -> None:
        """Let go of all that a task, which was started during the call, would keep in memory."""
        self.client, self.last_ending, self.outer = None, None, Context()


class _OverriddenCall(_ClientCall):
    """Reads a subclass's method in front of a provider's client."""

    def __init__(self, call: Call, outer: Context) -> None:
        self.call, self._outer = call, outer

    def start(self, call: Call) -> ModelCall:
        return _start(call, call.instance, self._outer)

    def on_start(self) -> None:
        self._override = _Override(self.operation, self.call.instance, self._outer)
        self.context = Context({**self.operation.context, _OVERRIDE: self._override})

    def on_end(self) -> None:
        self._override.release()


class _BaseCall(Observer):
    """Tells an override how its call to the base class ended. That method may be an override too."""

    follows_result = True

    def __init__(self, call: Call, caller: _Override) -> None:
        self.call, self._caller = call, caller
        self._override = _Override(caller.operation, caller.client, caller.outer)
        self.context = Context({**CURRENT.get(), _OVERRIDE: self._override})

    def on_item(self, item: Any) -> Progress:
        return Progress.SKIP_CLASS if type(item) is str else Progress.FINAL

    def on_result(self, result: Any) -> None:
        caller = self._caller
        caller.calls_under_way -= 1
        caller.last_ending = result
        if (
            caller.operation.wire is None
            and self._override.last_model is None
            and is_a(result, "CreateResult")
        ):
            # The tap does not read this client's SDK, and the override gives back only one of its results.
            reply = caller.operation.replies[object()] = Response()
            reply.tokens = Tokens(result.usage.prompt_tokens, result.usage.completion_tokens)

    def on_error(self, error: BaseException) -> None:
        self.on_result(error)

    def on_end(self) -> None:
        self._override.release()


class _WrapperCall(Observer):
    """Reads the call of a client that holds others. It gets a span, afterwards, if it asked none of them."""

    follows_result = True
    needs_span = True
    _first_chunk: float | None = None

    def on_start(self) -> None:
        self.client, self._start_time, self._outer = self.call.instance, time.time_ns(), CURRENT.get()
        self.context = Context({**self._outer, _WRAPPER: self})

    def on_item(self, item: Any) -> Progress | None:
        if type(item) is str:
            self._first_chunk = self._first_chunk or time.perf_counter()
            return Progress.SKIP_CLASS
        return Progress.FINAL if is_a(item, "CreateResult") else None

    def on_result(self, result: Any) -> None:
        if self.needs_span:
            client = clients.default_client(self.client)
            operation = _start(self.call, client, self._outer, self._start_time)
            try:
                operation.chunk_times += filter(None, [self._first_chunk])
                operation.cache_hit = is_a(result, "CreateResult") and result.cached is True
                _record_input(operation, self.call)
            finally:
                _end(operation, client, result)

    def on_error(self, error: BaseException) -> None:
        # A stream that is closed unread has made no call.
        if self._first_chunk is not None or not isinstance(error, GeneratorExit):
            self.on_result(error)

    def on_end(self) -> None:
        # A task that was started during the call keeps this object in its context.
        self.client = None
        del self.call, self._outer
