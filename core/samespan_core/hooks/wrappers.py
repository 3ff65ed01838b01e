"""The one set of wrappers: for functions, coroutines, generators and async generators."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial, wraps
from types import AsyncGeneratorType, FunctionType, GeneratorType
from typing import Any

from opentelemetry.context import Context

from samespan_core.base.framework import Framework
from samespan_core.base.guard import report, warn_moved
from samespan_core.config import signals
from samespan_core.context.current import CURRENT, OPERATION, SCOPE, SUPPRESSED, capture, restored, scope_of
from samespan_core.hooks import relays
from samespan_core.hooks.blocks import BlockRelay
from samespan_core.hooks.call import AdapterState, Args, Call, Kwargs, Site
from samespan_core.hooks.hook import ChunkHook, Hook
from samespan_core.hooks.proxy import FunctionProxy, Wrapper
from samespan_core.hooks.readers import Instead, Observer, Reader, with_context
from samespan_core.operations.client import ClientCall

_SUPPRESSED_BY_NAME = "suppress_instrumentation"


def is_active() -> bool:
    """Whether anything would take note of an operation that started here."""
    try:
        context = CURRENT.get()
        if OPERATION in context or signals.current().any or scope_of(context).usages:
            return not (context.get(SUPPRESSED) or context.get(_SUPPRESSED_BY_NAME))
    except Exception as failure:
        report(failure)
    return False


def wrapper_for(
    hook: Hook,
    site: Site,
    function: object,
    prepare: Sequence[Callable[[], None]] = (),
    *,
    checks_arguments: bool = False,
) -> Wrapper:
    """The wrapt wrapper that shows a function's calls to the hook's reader.

    All that can be is decided here, once. What is in `prepare` runs first, and may take itself out.
    A coroutine is made only at its relay's first step. With `checks_arguments`, it still refuses wrong
    arguments at the call, where a program that passes on a model's arguments may wait for the `TypeError`.
    """
    function = getattr(function, "__func__", function)
    make, when, find_parent, always, get = hook.reader, hook.when, hook.parent, hook.always, CURRENT.get
    has_several_ways = hook.subclasses or "|" in hook.target
    reader_class = make if has_several_ways and isinstance(make, type) and issubclass(make, Reader) else None
    ignores_reentry = reader_class is not None and reader_class.on_reentry is Reader.on_reentry
    is_filtered = when is not None or ignores_reentry

    def reentered(call: Call) -> Reader[Any] | None:
        """The running reader of this hook, if it is for the same object."""
        outer = reader_class.running() if reader_class is not None else None
        return outer if outer is not None and outer.call.instance is call.instance else None

    def is_wanted(call: Call) -> bool:
        try:
            if ignores_reentry and reentered(call) is not None:
                return False
            return when is None or bool(when(call))
        except Exception as failure:
            report(failure)
            return False

    def observe(call: Call) -> Any:
        """The observer of a call that starts to run now, an `Instead`, or None."""
        try:
            for step in prepare:
                step()
            outer = None if reader_class is None else reentered(call)
            made = make(call) if outer is None else outer.on_reentry(call)
            if isinstance(made, Observer):
                return made._open()
            return made if type(made) is Instead else None
        except Exception as failure:
            report(failure)
            return None

    def observe_in_parent(call: Call) -> Any:
        try:
            parent = find_parent(call)  # type: ignore[misc]
        except Exception as failure:
            report(failure)
            return None
        if parent is None:
            return observe(call)
        with restored(parent):
            observer = observe(call)
        if observer is None:
            return with_context(call, parent)
        if isinstance(observer, Observer) and observer.context is None:
            observer.context = parent
        return observer

    begin = observe if find_parent is None else observe_in_parent

    def begin_later(call: Call, made_in: Context) -> Any:
        """`begin` at the first step of a coroutine or generator, which may be in another context."""
        context = get()
        if context is not made_in:
            if not always and (context.get(SUPPRESSED) or context.get(_SUPPRESSED_BY_NAME)):
                return None
            scope: Any = made_in.get(SCOPE)
            if scope is not None and scope.entry is not None and scope_of(context).entry is None:
                # A stream that is made in a session and read after it, as web frameworks do, belongs to it.
                with restored(Context({**context, SCOPE: scope})):
                    return begin(call)
        return begin(call)

    def call_function(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
        if not (always or is_active()):
            return wrapped(*args, **kwargs)
        call = Call(site, instance, args, kwargs)
        observer = begin(call) if when is None or is_wanted(call) else None
        if observer is None:
            return wrapped(*call.args, **call.kwargs)
        return observer.value if type(observer) is Instead else relays.run(observer, wrapped, call)

    def call_coroutine(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
        if always or is_active():
            call = Call(site, instance, args, kwargs)
            if not is_filtered or is_wanted(call):
                relay: Any = relays.run_coroutine(partial(begin_later, call, capture()), wrapped, call)
                relay.__name__, relay.__qualname__ = names
                return relay
        return wrapped(*args, **kwargs)

    def call_checked(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
        try:
            # This runs none of the function's code.
            wrapped(*args, **kwargs).close()
            way = call_coroutine
        except TypeError:
            way = call_function
        return way(wrapped, instance, args, kwargs)

    def call_generator(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
        inner = wrapped(*args, **kwargs)
        # Another library's wrapper may have put an iterator of its own in the generator's place.
        relay = _RELAYS.get(type(inner))
        if relay is not None and (always or is_active()):
            call = Call(site, instance, args, kwargs)
            if not is_filtered or is_wanted(call):
                return relays.named_after(inner, relay(partial(begin_later, call, capture()), inner))
        return inner

    def call_block(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
        inner = wrapped(*args, **kwargs)
        if (always or is_active()) and hasattr(type(inner), "__aenter__"):
            call = Call(site, instance, args, kwargs)
            if not is_filtered or is_wanted(call):
                return BlockRelay(partial(begin_later, call, capture()), inner)
        return inner

    if hook.block:
        return call_block
    if site.is_coroutine:
        names = getattr(function, "__name__", site.method), getattr(function, "__qualname__", site.method)
        is_async_def = type(function) is FunctionType and function.__code__.co_flags & inspect.CO_COROUTINE
        return call_checked if checks_arguments and is_async_def else call_coroutine
    if inspect.isasyncgenfunction(function) or inspect.isgeneratorfunction(function):
        return call_generator
    return call_function


_RELAYS: dict[type, Callable[..., Any]] = {
    AsyncGeneratorType: relays.run_async_generator,
    GeneratorType: relays.run_generator,
}


def traced_function(function: Any, framework: Framework, reader: Callable[[Call], Observer | None]) -> Any:
    """`function`, with its signature and kind, and with `reader` told of its calls. For a decorator."""
    site = Site("function", function, AdapterState(framework), is_method=False)
    hook = Hook("decorated:function", reader)
    return FunctionProxy(function, wrapper_for(hook, site, function, checks_arguments=True))


def chunk_wrapper(hook: ChunkHook, site: Site, function: Callable[..., Any], enabled: list[bool]) -> Any:
    """A plain function to stand in a method's place. Binding one of wrapt's costs as much as all the rest."""
    read, keyword, get = hook.read, hook.argument, CURRENT.get
    parameter = None if keyword is None else site.parameters.get(keyword)
    if keyword is not None and parameter is None:
        warn_moved(f"The parameter {keyword} of {site.name}")
    position = 0 if parameter is None else parameter.position

    @wraps(function)
    def wrapper(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        operation = get().get(OPERATION)
        if isinstance(operation, ClientCall) and enabled and not operation.ended:
            try:
                if keyword is None:
                    read(operation, kwargs)
                else:
                    read(operation, args[position] if position < len(args) else kwargs.get(keyword))
            except Exception as failure:
                report(failure)
        return function(instance, *args, **kwargs)

    @wraps(function)
    async def coroutine_wrapper(instance: Any, /, *args: Any, **kwargs: Any) -> Any:
        return await wrapper(instance, *args, **kwargs)

    return coroutine_wrapper if inspect.iscoroutinefunction(function) else wrapper
