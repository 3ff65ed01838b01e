"""Recognises Agent Framework's classes, its default names and the exceptions that only wrap another."""

import re

from samespan_core.base.guard import attribute
from samespan_core.hooks import Classes

CLASSES = Classes("agent_framework")
is_a = CLASSES.is_a

_DEFAULT_NAME = re.compile(r"Sequential|Concurrent|Handoff|GroupChat|Magentic|WorkflowBuilder-[-0-9a-f]{36}")


def name_of(owner: object) -> str | None:
    """The name of an agent or a workflow, unless it is one that a builder gave."""
    name = attribute(owner, "name")
    is_built = is_a(owner, "Workflow") or is_a(owner, "WorkflowAgent")
    return name if isinstance(name, str) and not (is_built and _DEFAULT_NAME.fullmatch(name)) else None


def unwrap(error: BaseException) -> BaseException | None:
    return error.__cause__ if CLASSES.is_own(type(error)) and is_a(error, "AgentFrameworkException") else None
