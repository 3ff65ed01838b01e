"""Recognises a framework's classes without importing them, and caches by class without keeping one alive."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

T = TypeVar("T")


class _ByClass(dict[int, T]):
    """A cache by the id of a class. An entry goes with its class, and no metaclass is asked for a hash."""

    def keep(self, kind: type, value: T) -> T:
        self[id(kind)] = value
        weakref.finalize(kind, self.pop, id(kind), None).atexit = False
        return value


def cached_by_class(function: Callable[..., T]) -> Callable[..., T]:
    """Cache a function of a class and of hashable values. Its result must not refer to the class."""
    cache: _ByClass[dict[tuple[Any, ...], T]] = _ByClass()

    @wraps(function)
    def cached(kind: type, *values: Any) -> T:
        results = cache.get(id(kind))
        if results is None:
            results = cache.keep(kind, {})
        if values not in results:
            results[values] = function(kind, *values)
        return results[values]

    return cached


class Classes:
    """The classes of one framework: those whose module starts with one of `prefixes`."""

    def __init__(self, *prefixes: str) -> None:
        self._prefixes = prefixes
        self._names: _ByClass[tuple[str, ...]] = _ByClass()
        self._nearest: _ByClass[str] = _ByClass()

    def is_own(self, kind: type) -> bool:
        """Whether the framework defines this very class."""
        return isinstance(kind.__module__, str) and kind.__module__.startswith(self._prefixes)

    def names(self, kind: type) -> tuple[str, ...]:
        """The names of the framework's classes that this one is or derives from, the nearest first."""
        names = self._names.get(id(kind))
        if names is None:
            names = self._names.keep(kind, tuple(base.__name__ for base in kind.__mro__ if self.is_own(base)))
        return names

    def is_a(self, value: object, name: str) -> bool:
        """`isinstance()` for one of the framework's classes, by its name."""
        names = self._names.get(id(type(value)))
        return name in (self.names(type(value)) if names is None else names)

    def name_of(self, value: object) -> str:
        """The name of the value's nearest class that is the framework's, or an empty string."""
        try:
            return self._nearest[id(type(value))]
        except KeyError:
            return self._nearest.keep(type(value), next(iter(self.names(type(value))), ""))

    def is_overridden(self, kind: type, method: str) -> bool:
        """Whether the program has put a method of its own in front of the framework's."""
        return not self.is_own(next((base for base in kind.__mro__ if method in vars(base)), kind))
