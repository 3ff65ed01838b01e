"""Model calls. The client that really answers owns the span, so each attempt of a wrapper has its own."""

import time
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.autogen import clients, reading
from samespan.autogen.agents import Turn
from samespan.autogen.framework import AUTOGEN, AutoGenWatch, is_a, is_overridden
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.old import Args, Kwargs, Watch, argument
from samespan_core.operations import ModelCall, Tokens, running

_WRAPPER = create_key("samespan.autogen.wrapper")
_OVERRIDE = create_key("samespan.autogen.override")


def open_call(stream: bool, client: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    context = CURRENT.get()
    # An override may be calling its base class, maybe with other messages.
    override: _Override | None = context.get(_OVERRIDE)  # type: ignore[assignment]
    if override is not None and override.is_calling(client, context):
        return override.ask(stream, args, kwargs)
    if call := running(ModelCall, client):
        _record_input(call, args, kwargs)
        return None
    # A call without tools may be a side errand, such as a summary of the history.
    if (tools := kwargs.get("tools")) and (turn := running(Turn)):
        turn.offered_tools = _reusable(tools)
    wrapper: _Wrapper | None = context.get(_WRAPPER)  # type: ignore[assignment]
    kind: type = type(client)
    reaches_provider = clients.reaches_provider(client)
    overridden = is_overridden(kind, "create_stream" if stream else "create")
    if wrapper is not None and wrapper.client is client:
        if not reaches_provider:
            return None
    elif (overridden or not reaches_provider) and clients.held_client(client) is not None:
        if wrapper is not None:
            wrapper.silent = True
        return _Wrapper(client, stream, args, kwargs)
    if wrapper is not None:
        wrapper.silent = True
    call = _start(client, stream, kwargs)
    if overridden and reaches_provider:
        return _OverridingCall(call, context, args, kwargs)
    return _Call(call, args, kwargs)


def _start(
    client: Any, stream: bool, kwargs: Kwargs, start_time: int | None = None, context: Context | None = None
) -> ModelCall:
    model, provider, url, parameters = clients.target(client, kwargs.get("extra_create_args"))
    return ModelCall(
        AUTOGEN,
        model,
        provider=provider,
        url=url,
        parameters=parameters,
        stream=stream,
        json_output=bool(kwargs.get("json_output")),
        source=client,
        start_time=start_time,
        parent_context=context,
    )


def _record_input(call: ModelCall, args: Args, kwargs: Kwargs) -> None:
    if call.wants_content:
        messages, tools = argument(args, kwargs, 0, "messages"), kwargs.get("tools")
        call.record_input(
            reading.history(_reusable(messages), call.agent_name), reading.definitions(_reusable(tools))
        )


def _reusable(items: Any) -> Any:
    """Reading an iterator would take its items away from the client."""
    return items if hasattr(items, "__len__") else ()


class _Call(AutoGenWatch[ModelCall]):
    def __init__(self, call: ModelCall, args: Args, kwargs: Kwargs) -> None:
        super().__init__(call)
        self._given = args, kwargs

    def on_start(self) -> None:
        _record_input(self.operation, *self._given)

    def on_item(self, item: Any) -> None:
        if type(item) is str:
            if item:
                self.operation.saw_chunk()
        elif is_a(item, "CreateResult"):
            # Consumers often leave the stream here.
            self.on_result(item)
            self.operation.end()

    def on_result(self, result: Any) -> None:
        if not is_a(result, "CreateResult"):
            return
        call, usage = self.operation, result.usage
        # The replay client calls every reply cached.
        if result.cached and call.wire is None and not is_a(call.source, "ReplayChatCompletionClient"):
            call.cache_hit = True
        call.response.finish_reasons = (result.finish_reason,)
        call.response.called_tools = isinstance(result.content, list) and bool(result.content)
        call.response.tokens = Tokens(usage.prompt_tokens, usage.completion_tokens)
        if call.wants_content:
            call.record_output(reading.reply(result, call.wire.reasoning if call.wire else None))


class _Override:
    """A subclass's method. Its calls to the base class share its span while they are retries.

    One that overlaps another, or turns to another model, gets a span beside it.
    """

    waiting = False
    last: Any = None
    """The result or exception of the latest call."""
    _model: str | None = None

    def __init__(self, call: ModelCall, client: Any, outer: Context) -> None:
        self.call, self.client, self.outer = call, client, outer

    def is_calling(self, client: Any, context: Context) -> bool:
        return client is self.client and context.get(OPERATION) is self.call

    def ask(self, stream: bool, args: Args, kwargs: Kwargs) -> Watch:
        model = clients.target(self.client, kwargs.get("extra_create_args")).model
        last, self.last = self.last, None
        if last is not None and model != self._model and not self.call.ended:
            watch = _Call(self.call, args, kwargs)
            (watch.on_error if isinstance(last, BaseException) else watch.on_result)(last)
            watch.on_end()
        if self.waiting or self.call.ended:
            call = _start(self.client, stream, kwargs, context=self.outer)
            return _OverridingCall(call, self.outer, args, kwargs)
        _record_input(self.call, args, kwargs)
        self.waiting, self._model = True, model
        return _BaseCall(self)


class _OverridingCall(_Call):
    def __init__(self, call: ModelCall, outer: Context, args: Args, kwargs: Kwargs) -> None:
        super().__init__(call, args, kwargs)
        self._override = _Override(call, call.source, outer)
        self.context = Context({**call.context, _OVERRIDE: self._override})

    def on_end(self) -> None:
        self._override.last = None
        super().on_end()


class _BaseCall(Watch):
    follows_result = True

    def __init__(self, caller: _Override) -> None:
        self._caller: _Override | None = caller
        # The base class's method may be an override too.
        self._override = _Override(caller.call, caller.client, caller.outer)
        self.context = Context({**CURRENT.get(), _OVERRIDE: self._override})

    def on_item(self, item: Any) -> None:
        if type(item) is not str:
            self.on_result(item)

    def on_result(self, result: Any) -> None:
        if self._caller is not None:
            self._caller.waiting, self._caller.last, self._caller = False, result, None

    def on_error(self, error: BaseException) -> None:
        self.on_result(error)

    def on_end(self) -> None:
        self._override.last = None


class _Wrapper(Watch):
    """A client that holds others. It gets a span, after the fact, only if it asked none of them."""

    follows_result = True
    silent = False
    _first_chunk: float | None = None

    def __init__(self, client: Any, stream: bool, args: Args, kwargs: Kwargs) -> None:
        self.client, self._stream, self._args, self._kwargs = client, stream, args, kwargs
        self._start_time, self._outer = time.time_ns(), CURRENT.get()
        self.context = Context({**self._outer, _WRAPPER: self})

    def on_item(self, item: Any) -> None:
        if self.silent:
            return
        if type(item) is str:
            self._first_chunk = self._first_chunk or time.perf_counter()
        elif is_a(item, "CreateResult"):
            self.on_result(item)

    def on_result(self, result: Any) -> None:
        if self.silent:
            return
        watch = self._own_call()
        try:
            watch.operation.cache_hit = getattr(result, "cached", False) is True
            watch.on_start()
            watch.on_result(result)
        finally:
            watch.on_end()

    def on_error(self, error: BaseException) -> None:
        never_read = isinstance(error, GeneratorExit) and self._first_chunk is None
        if not self.silent and not never_read:
            watch = self._own_call()
            try:
                watch.on_start()
            finally:
                watch.on_error(error)

    def on_end(self) -> None:
        self.client = self.context = None

    def _own_call(self) -> _Call:
        self.silent = True
        call = _start(
            clients.answering(self.client), self._stream, self._kwargs, self._start_time, self._outer
        )
        if self._first_chunk is not None:
            call.chunk_times.append(self._first_chunk)
        return _Call(call, self._args, self._kwargs)
