"""One call of a hooked function, with its arguments by name."""

import inspect
import sys
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any, NamedTuple

from samespan_core.base.framework import Framework
from samespan_core.base.guard import warn_moved
from samespan_core.context.pauses import PauseStore

Args = tuple[Any, ...]
Kwargs = dict[str, Any]

_KEYWORD_ONLY = sys.maxsize


class Parameter(NamedTuple):
    position: int
    """Not counting `self` or `cls`."""
    keyword: str
    default: object = None


class AdapterState:
    """What an adapter keeps between calls. `uninstrument()` drops it."""

    add_hooks: Callable[[Iterable[Any]], None]
    """Puts in hooks whose targets are known only at run time. The same `Hook` object goes in once."""

    def __init__(self, framework: Framework, own: object = None) -> None:
        self.framework, self.own, self.pauses = framework, own, PauseStore()


class Site:
    """A hooked function: what is worked out once and holds for all its calls.

    `declared` is the method that it overrides. Readers go by that one's names, which an override may change.
    """

    def __init__(
        self, name: str, function: object, state: AdapterState, is_method: bool, declared: object = None
    ) -> None:
        self.name, self.state = name, state
        self.method = name.rpartition(".")[2]
        self.is_coroutine = inspect.iscoroutinefunction(getattr(function, "__func__", function))
        own, inherited = _parameters(function, is_method), _parameters(declared, is_method)
        keywords = {position: keyword for position, keyword, _ in own.values() if position != _KEYWORD_ONLY}
        self.parameters = dict(own)
        for keyword in inherited.keys() - own.keys():
            parameter = inherited[keyword]
            renamed = keywords.get(parameter.position)
            if renamed in inherited:
                # The override has another declared parameter in that position.
                parameter = parameter._replace(position=_KEYWORD_ONLY)
            elif renamed is not None:
                parameter = own[renamed]
            self.parameters[keyword] = parameter


def _parameters(function: Any, is_method: bool) -> dict[str, Parameter]:
    """From the code object, as `inspect.signature` costs ten times more and may evaluate annotations."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not isinstance(function, FunctionType):
        return {}
    code = function.__code__
    positional = code.co_varnames[is_method : code.co_argcount]
    keyword_only = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    defaults |= function.__kwdefaults__ or {}
    positions = {name: position for position, name in enumerate(positional)}
    return {
        name: Parameter(positions.get(name, _KEYWORD_ONLY), name, defaults.get(name))
        for name in (*positional, *keyword_only)
    }


class Call:
    """One call of a hooked function. `call["name"]` is an argument, however it was passed."""

    __slots__ = ("args", "framework", "instance", "kwargs", "site")

    def __init__(self, site: Site, instance: Any, args: Args, kwargs: Kwargs) -> None:
        self.site, self.args, self.kwargs = site, args, kwargs
        self.instance: Any = instance
        """The object whose method is called, or None for a plain function."""
        self.framework: Framework = site.state.framework
        """The adapter's framework, which each operation takes as its first argument."""

    def __getitem__(self, name: str) -> Any:
        """The argument, or else its default. A name that the function lacks gives None and one warning."""
        parameter = self.site.parameters.get(name)
        if parameter is None:
            if name not in self.kwargs:
                warn_moved(f"The parameter {name} of {self.site.name}")
            return self.kwargs.get(name)
        position, keyword, default = parameter
        return self.args[position] if position < len(self.args) else self.kwargs.get(keyword, default)

    def get(self, name: str, default: Any = None) -> Any:
        """The argument if the caller gave it, and otherwise `default`. The function need not declare it."""
        position, keyword, _ = self.site.parameters.get(name) or (_KEYWORD_ONLY, name, None)
        return self.args[position] if position < len(self.args) else self.kwargs.get(keyword, default)

    def replace(self, name: str, value: object) -> None:
        """Pass another value to the function. A generator function has its arguments already."""
        position, keyword, _ = self.site.parameters.get(name) or (_KEYWORD_ONLY, name, None)
        if position < len(self.args):
            self.args = (*self.args[:position], value, *self.args[position + 1 :])
        else:
            self.kwargs = {**self.kwargs, keyword: value}

    @property
    def state(self) -> Any:
        """The object that the adapter's `state` function made."""
        return self.site.state.own

    @property
    def pauses(self) -> PauseStore:
        """The adapter's pauses in this process."""
        return self.site.state.pauses
