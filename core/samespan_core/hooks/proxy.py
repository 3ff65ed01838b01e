"""wrapt's function wrappers, taught to be copied and pickled like the functions that they stand for."""

import copy
import sys
from collections.abc import Callable
from typing import Any

import wrapt

Wrapper = Callable[[Callable[..., Any], Any, tuple[Any, ...], dict[str, Any]], Any]
"""Gets the wrapped function, the instance, the arguments and the keywords."""


def _holder(function: Any) -> Any:
    """The module or class in which a function can be found by its name, if there is one."""
    holder: Any = sys.modules.get(function.__module__)
    for name in function.__qualname__.split(".")[:-1]:
        holder = getattr(holder, name, None)
    return holder


class _BoundProxy(wrapt.BoundFunctionWrapper):  # type: ignore[type-arg]
    __module__ = "builtins"

    def __reduce_ex__(self, protocol: object) -> Any:
        owner = self._self_instance
        return getattr, (_holder(self) if owner is None else owner, self.__name__)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        owner = self._self_instance
        return self if owner is None else self._self_parent.__get__(copy.deepcopy(owner, memo), type(owner))


class FunctionProxy(wrapt.FunctionWrapper):  # type: ignore[type-arg]
    # That of a real function's type. Pydantic's `from_attributes` takes an object of any other for a model.
    # A plain function in the proxy's place would lose `__globals__`, where frameworks look up annotations.
    __module__ = "builtins"
    __bound_function_wrapper__ = _BoundProxy
    _self_target = ""
    """The target of the hook that it serves."""

    def __reduce_ex__(self, protocol: object) -> Any:
        if hasattr(self, "__qualname__") and getattr(_holder(self), self.__name__, None) is self:
            return self.__qualname__
        # A class that is pickled whole, as cloudpickle does, goes without our wrappers.
        return copy.copy, (self.__wrapped__,)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self
