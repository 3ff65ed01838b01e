"""Recognises AgentScope's classes and its wrapped exceptions."""

from samespan_core.hooks import Classes

CLASSES = Classes("agentscope.")
class_name = CLASSES.name_of
"""The name of the AgentScope class that a value is an instance of, or an empty string."""


def unwrap(error: BaseException) -> BaseException | None:
    if isinstance(error, ExceptionGroup) and error.message == "One or more tool calls raised an exception":
        first: BaseException = error.exceptions[0]
        return first
    return None
