"""AutoGen's own classes, defaults and exception wrappers, known without importing it."""

import inspect
from functools import lru_cache
from typing import Any, TypeVar

from samespan_core.base.framework import Framework, installed_version
from samespan_core.hooks.old import OperationWatch
from samespan_core.operations import Operation

Kind = TypeVar("Kind", bound=Operation)

_PACKAGES = ("autogen_core.", "autogen_agentchat.", "autogen_ext.")


def is_shipped(kind: type) -> bool:
    return kind.__module__.startswith(_PACKAGES)


def is_a(thing: object, name: str) -> bool:
    """`isinstance()` for one of AutoGen's classes, by its name."""
    kind: type = type(thing)
    return name in _ancestors(kind)


@lru_cache(maxsize=1024)
def _ancestors(kind: type) -> frozenset[str]:
    return frozenset(parent.__name__ for parent in kind.__mro__ if is_shipped(parent))


@lru_cache(maxsize=1024)
def is_overridden(kind: type, method: str) -> bool:
    """Whether the program has put a method of its own in front of AutoGen's."""
    return not is_shipped(next((parent for parent in kind.__mro__ if method in vars(parent)), kind))


def chosen(owner: Any, field: str) -> str | None:
    """An agent's or team's name or description, unless AutoGen made it up."""
    text = getattr(owner, field, None)
    kind: type = type(owner)
    return text if isinstance(text, str) and text not in _defaults(kind, field) else None


@lru_cache(maxsize=512)
def _defaults(kind: type, field: str) -> frozenset[str]:
    found = []
    for members in map(vars, filter(is_shipped, kind.__mro__)):
        found += [
            value
            for name, value in members.items()
            if name.startswith("DEFAULT_") and name.endswith(field.upper())
        ]
        if "__init__" in members and (
            parameter := inspect.signature(members["__init__"]).parameters.get(field)
        ):
            found.append(parameter.default)
    return frozenset(value for value in found if isinstance(value, str))


def _says(error: BaseException | None, words: str) -> bool:
    return type(error) is RuntimeError and any(type(text) is str and words in text for text in error.args)


def _unwrap(error: BaseException) -> BaseException | None:
    return error.__cause__ if _says(error, "Failed to get user input: ") else None


AUTOGEN = Framework("autogen", installed_version("autogen-core"), _unwrap)


def _refusal_type(error: BaseException) -> str | None:
    """The error type of a call that a ToolAgent did not run."""
    if is_a(error, "ToolNotFoundException"):
        return "tool_not_found"
    return "invalid_arguments" if is_a(error, "InvalidToolArgumentsException") else None


def fail(operation: Operation, error: BaseException) -> None:
    if is_a(error, "ToolException"):
        # It is no Exception, and so would pass for a cancellation.
        if (refusal := _refusal_type(error)) or error.__cause__ is None:
            operation.error_type = refusal or type(error).__name__
        else:
            error = error.__cause__
    # A team raises a new RuntimeError that only quotes its member's exception.
    quotes_child = _says(error if operation.error is None else operation.error, "\nTraceback:\n")
    operation.fail(error, because_of_child=quotes_child)


class AutoGenWatch(OperationWatch[Kind]):
    # Users' overrides may be plain functions that return the coroutine or the stream.
    follows_result = True

    def on_error(self, error: BaseException) -> None:
        fail(self.operation, error)
