"""`@agent`, `@workflow` and `@tool`."""

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol, TypeVar, cast, overload

from samespan.custom import CUSTOM, chat_format, requested_calls
from samespan_core.config import settings
from samespan_core.context.current import hide_blocks_of
from samespan_core.hooks import Args, Kwargs, OperationWatch, watched
from samespan_core.hooks.watch import Kind
from samespan_core.operations import AgentRun, ToolCall, running

Function = TypeVar("Function", bound=Callable[..., Any])


class _Traced:
    """One decorated function."""

    def __init__(self, function: Any, name: str | None, description: str | None) -> None:
        self._function: Any = (
            getattr(function, "__func__", function) if isinstance(function, classmethod) else function
        )
        while isinstance(function, partial) and not hasattr(function, "__name__"):
            function = function.func
        self._named = function if isinstance(self._function, partial) else self._function
        self.name: str = name or getattr(function, "__name__", type(function).__name__)
        self.description = description

    @cached_property
    def docstring(self) -> str | None:
        return inspect.getdoc(self._named)

    @cached_property
    def _signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self._function)
        except (TypeError, ValueError):
            return None

    def arguments(self, instance: Any, args: Args, kwargs: Kwargs) -> Kwargs:
        """By name, without `self` and without defaults. Empty if they do not fit, as the call will say."""
        skipped = 0 if instance is None or inspect.ismethod(self._function) else 1
        if self._signature is None:
            return kwargs
        try:
            bound = self._signature.bind(*(instance,) * skipped, *args, **kwargs).arguments
        except TypeError:
            return kwargs
        # Under another decorator, and under classmethod from Python 3.13 on, no instance is told apart.
        if next(iter(self._signature.parameters), None) in ("self", "cls") and args:
            skipped = 1
        named: Kwargs = {}
        for name, value in list(bound.items())[skipped:]:
            is_rest = self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            named |= value if is_rest else {name: value}
        return named


class _Answer(OperationWatch[Kind]):
    """A generator's answer is the text that it yielded, or else its last item."""

    follows_result = True

    def __init__(self, operation: Kind, record: Callable[[object], None]) -> None:
        super().__init__(operation)
        self._record = record
        self._texts: list[str] = []
        self._last: object = None
        # Twice the limit, so that a secret at the edge is still whole when it is redacted.
        self._room = 2 * settings.current().max_content_bytes + 8192

    def on_item(self, item: Any) -> None:
        hide_blocks_of(self.operation)
        if not self.operation.wants_content:
            return
        if not isinstance(item, str):
            self._last = item
        elif self._room > 0:
            self._texts.append(item)
            self._room -= len(item)

    def on_result(self, result: Any) -> None:
        answer = result if result is not None else "".join(self._texts) if self._texts else self._last
        if answer is not None:
            self._record(answer)


def _open_run(
    workflow: bool, traced: _Traced, instance: Any, args: Args, kwargs: Kwargs
) -> _Answer[AgentRun]:
    arguments = traced.arguments(instance, args, kwargs)
    run = AgentRun(CUSTOM, traced.name, workflow=workflow, description=traced.description)
    given = next(iter(arguments.values())) if len(arguments) == 1 else arguments or None
    run.record_input(chat_format.read(given, "user"))
    return _Answer(run, lambda answer: run.record_output(chat_format.read(answer, "assistant")))


def _open_tool(traced: _Traced, instance: Any, args: Args, kwargs: Kwargs) -> _Answer[ToolCall] | None:
    outer = running(ToolCall)
    if outer is not None and outer.framework is not CUSTOM and outer.name == traced.name:
        # A framework is running this function as its own tool.
        return None
    arguments = traced.arguments(instance, args, kwargs)
    call_id, description = (
        requested_calls.claim(traced.name, arguments),
        traced.description or traced.docstring,
    )
    call = ToolCall(CUSTOM, traced.name, call_id=call_id, description=description)
    call.record_arguments(arguments)
    return _Answer(call, call.record_result)


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Function, /) -> Function: ...
    @overload
    def __call__(
        self, name: str | None = None, *, description: str | None = None
    ) -> Callable[[Function], Function]: ...


def _decorator(public_name: str, opener: Callable[..., Any], about: str) -> _Decorator:
    def decorator(name: Any = None, *, description: str | None = None) -> Any:
        def decorate(function: Any, given_name: str | None = name) -> Any:
            if isinstance(function, type) or not (callable(function) or isinstance(function, classmethod)):
                raise TypeError(
                    f"@samespan.{public_name} goes on a function or a method, not on {function!r:.80}"
                )
            return watched(function, partial(opener, _Traced(function, given_name, description)))

        return decorate if name is None or isinstance(name, str) else decorate(name, None)

    decorator.__name__ = decorator.__qualname__ = public_name
    decorator.__doc__ = f"{about}\n\nThe name is the function's own unless one is given."
    return cast("_Decorator", decorator)


agent = _decorator("agent", partial(_open_run, False), "Trace each call as one turn of an agent.")
workflow = _decorator("workflow", partial(_open_run, True), "Trace each call as one run of a workflow.")
tool = _decorator("tool", _open_tool, "Trace each call as a tool call, described by its docstring.")
