"""Tells from AgentScope's result states, complaints and exceptions how a tool call ended."""

import re
import traceback
from typing import Any

from samespan.agentscope import content
from samespan_core.hooks import Ending

_FAILURES = {"error": Ending.failed(), "interrupted": Ending.cancelled(), "denied": Ending.denied()}
_NOT_FOUND = ("ToolNotFoundError:", "ToolGroupInactiveError:")
_REFUSED_CALL = re.compile(r"(\S+)\(\) (?:got an unexpected keyword argument|missing \d+ required)")


def of_result(result_state: str, output: Any) -> Ending:
    return _FAILURES.get(result_state) or Ending.completed(output, content.text_of)


def of_complaint(complaint: str) -> Ending:
    """Why a call never reached its tool. AgentScope keeps only the text that it gives the model."""
    return Ending.not_found() if complaint.startswith(_NOT_FOUND) else Ending.invalid_arguments()


def of_exception(tool: Any, error: BaseException) -> Ending:
    return Ending.invalid_arguments() if _is_binding_error(tool, error) else Ending.failed(error)


def _is_binding_error(tool: Any, error: BaseException) -> bool:
    """A function's schema lets extra arguments through. Python then refuses them before the function runs."""
    if type(error) is not TypeError or not error.args or not isinstance(text := error.args[0], str):
        return False
    if refused := _REFUSED_CALL.match(text):
        entries = (getattr(tool, name, None) for name in ("_func", "call", "__call__"))
        if any(getattr(entry, "__qualname__", None) == refused[1] for entry in entries):
            return True
    # A partial or a callable object has no such name.
    *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__") == "agentscope.tool._adapters" and " argument" in text
