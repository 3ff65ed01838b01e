"""The one set of wrappers: for functions, coroutines, generators and async generators."""

import inspect
from collections.abc import Callable
from functools import partial
from types import AsyncGeneratorType, GeneratorType
from typing import Any

from opentelemetry.context import Context

from samespan_core.base.guard import report
from samespan_core.config import signals
from samespan_core.context.current import CURRENT, OPERATION, SCOPE, SUPPRESSED, Scope, restored, scope_of
from samespan_core.hooks.old import relays
from samespan_core.hooks.old.watch import Args, Kwargs, Opener, Watch
from samespan_core.hooks.proxy import FunctionProxy, Wrapper


def is_suppressed(context: Context) -> bool:
    return bool(context.get(SUPPRESSED) or context.get("suppress_instrumentation"))


def is_active() -> bool:
    """Whether anything would take note of an operation that started here."""
    try:
        context = CURRENT.get()
        if OPERATION in context or signals.current().any or scope_of(context).usages:
            return not is_suppressed(context)
    except Exception as failure:
        report(failure)
    return False


def watched(function: Callable[..., Any], opener: Opener) -> Any:
    """`function`, with its signature and kind, and with `opener` told of its calls."""
    return FunctionProxy(function, wrapper_for(function, opener))


def wrapper_for(function: object, opener: Opener) -> Wrapper:
    function = getattr(function, "__func__", function)
    if inspect.iscoroutinefunction(function):
        return partial(_call_coroutine_function, opener)
    if inspect.isasyncgenfunction(function) or inspect.isgeneratorfunction(function):
        return partial(_call_generator_function, opener)
    return partial(_call_function, opener)


def told_first(tell: Callable[[Any, Args, Kwargs], None]) -> Wrapper:
    """For a call whose result and context are of no interest. `tell` runs even when tracing is off."""

    def wrapper(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
        try:
            tell(instance, args, kwargs)
        except Exception as failure:
            report(failure)
        return wrapped(*args, **kwargs)

    return wrapper


def _call_function(
    opener: Opener, wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs
) -> Any:
    if is_active() and (watch := _begin(opener, instance, args, kwargs, None)) is not relays.UNWATCHED:
        return relays.run(watch, wrapped, args, kwargs)
    return wrapped(*args, **kwargs)


def _call_coroutine_function(
    opener: Opener, wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs
) -> Any:
    if not is_active():
        return wrapped(*args, **kwargs)
    begin = partial(_begin, opener, instance, args, kwargs, scope_of(CURRENT.get()))
    return relays.run_coroutine(begin, wrapped, args, kwargs)


def _call_generator_function(
    opener: Opener, wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs
) -> Any:
    inner = wrapped(*args, **kwargs)
    if not is_active():
        return inner
    begin = partial(_begin, opener, instance, args, kwargs, scope_of(CURRENT.get()))
    if type(inner) is AsyncGeneratorType:
        return relays.run_async_generator(begin, inner)
    # Another library's wrapper may have put an iterator of its own in the generator's place.
    return relays.run_generator(begin, inner) if type(inner) is GeneratorType else inner


def _begin(opener: Opener, instance: Any, args: Args, kwargs: Kwargs, made_in: Scope | None) -> Watch:
    watch = None
    try:
        context = CURRENT.get()
        if is_suppressed(context):
            return relays.UNWATCHED
        if made_in is not None and made_in.entry is not None and scope_of(context).entry is None:
            # A stream that is made in a session and read after it, as web frameworks do, still belongs to it.
            with restored(Context({**context, SCOPE: made_in})):
                watch = opener(instance, args, kwargs)
        else:
            watch = opener(instance, args, kwargs)
        if watch is not None:
            watch.on_start()
    except Exception as failure:
        report(failure)
    return watch or relays.UNWATCHED
