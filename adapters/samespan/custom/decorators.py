"""`@agent`, `@workflow` and `@tool`."""

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol, TypeVar, cast, overload

from samespan.providers import requested_calls
from samespan.providers.formats import chat_messages
from samespan_core.base.framework import CUSTOM
from samespan_core.context.current import hide_blocks_of
from samespan_core.hooks import Call, Reader, StreamedText
from samespan_core.hooks.call import Kwargs
from samespan_core.hooks.readers import Kind
from samespan_core.hooks.wrappers import traced_function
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

    def arguments(self, call: Call) -> Kwargs:
        """By name, without `self` and without defaults. Empty if they do not fit, as the call will say."""
        instance, args, kwargs = call.instance, call.args, call.kwargs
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


class _Answer(Reader[Kind]):
    """Reads a decorated function. A generator's answer is the text that it gave, or its last item."""

    follows_result = True
    _text: StreamedText | None = None
    _last: object = None

    def __init__(self, traced: _Traced, call: Call) -> None:
        self.call, self.traced = call, traced

    def on_item(self, item: Any) -> None:
        hide_blocks_of(self.operation)
        if not self.operation.wants_content:
            return
        if isinstance(item, str):
            self._text = self._text or StreamedText()
            self._text.add(item)
        else:
            self._last = item

    def on_result(self, result: Any) -> None:
        if self.operation.wants_content:
            answer = result if result is not None else str(self._text) if self._text else self._last
            if answer is not None:
                self.record_answer(answer)

    def record_answer(self, answer: object) -> None:
        raise NotImplementedError


class _Agent(_Answer[AgentRun]):
    is_workflow = False

    def start(self, call: Call) -> AgentRun:
        return AgentRun(
            CUSTOM, self.traced.name, workflow=self.is_workflow, description=self.traced.description
        )

    def read_input(self, call: Call) -> None:
        arguments = self.traced.arguments(call)
        given = next(iter(arguments.values())) if len(arguments) == 1 else arguments or None
        self.operation.record_input(chat_messages.read(given, "user"))

    def record_answer(self, answer: object) -> None:
        self.operation.record_output(chat_messages.read(answer, "assistant"))


class _Workflow(_Agent):
    is_workflow = True


class _Tool(_Answer[ToolCall]):
    def start(self, call: Call) -> ToolCall | None:
        traced, outer = self.traced, running(ToolCall)
        if outer is not None and outer.framework is not CUSTOM and outer.name == traced.name:
            # A framework is running this function as its own tool.
            return None
        self._arguments = traced.arguments(call)
        call_id = requested_calls.claim(traced.name, self._arguments)
        return ToolCall(
            CUSTOM, traced.name, call_id=call_id, description=traced.description or traced.docstring
        )

    def read_input(self, call: Call) -> None:
        self.operation.record_arguments(self._arguments)

    def record_answer(self, answer: object) -> None:
        self.operation.record_result(answer)


class _Decorator(Protocol):
    @overload
    def __call__(self, function: Function, /) -> Function: ...
    @overload
    def __call__(
        self, name: str | None = None, *, description: str | None = None
    ) -> Callable[[Function], Function]: ...


def _decorator(public_name: str, reader: type[_Answer[Any]], about: str) -> _Decorator:
    def decorator(name: Any = None, *, description: str | None = None) -> Any:
        def decorate(function: Any, given_name: str | None = name) -> Any:
            if isinstance(function, type) or not (callable(function) or isinstance(function, classmethod)):
                raise TypeError(
                    f"@samespan.{public_name} goes on a function or a method, not on {function!r:.80}"
                )
            return traced_function(
                function, CUSTOM, partial(reader, _Traced(function, given_name, description))
            )

        return decorate if name is None or isinstance(name, str) else decorate(name, None)

    decorator.__name__ = decorator.__qualname__ = public_name
    decorator.__doc__ = f"{about}\n\nThe name is the function's own unless one is given."
    return cast("_Decorator", decorator)


agent = _decorator("agent", _Agent, "Trace each call as one turn of an agent.")
workflow = _decorator("workflow", _Workflow, "Trace each call as one run of a workflow.")
tool = _decorator("tool", _Tool, "Trace each call as a tool call, described by its docstring.")
