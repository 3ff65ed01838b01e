"""Pydantic AI's classes, its exceptions, and its looks at the stack."""

from types import FrameType
from typing import Any

from samespan_core.hooks import Call, Classes

is_a = Classes("pydantic_ai.", "pydantic_graph.").is_a


class OpenObjects(dict[int, Any]):
    """Open readers, by the id of an object on which the framework goes on with their work."""


def unwrap(error: BaseException) -> BaseException | None:
    """The exception of a provider's SDK or of a tool, or that of the last model in a fallback chain."""
    if isinstance(error, ExceptionGroup) and is_a(error, "FallbackExceptionGroup"):
        return error.exceptions[-1]
    is_wrapper = (
        is_a(error, "ModelAPIError") or is_a(error, "ToolRetryError") or is_a(error, "ToolFailedError")
    )
    return error.__cause__ if is_wrapper and isinstance(error.__cause__, Exception) else None


def hide_own_frames(argument: str, call: Call) -> None:
    """Pydantic AI looks at its caller's frame, to name an agent after its variable."""
    if (frame := call[argument]) is not None:
        call.replace(argument, _Frame(frame))


class _Frame:
    """A frame of the stack as it would be with no hooks."""

    def __init__(self, frame: FrameType) -> None:
        self._frame = frame

    def __getattr__(self, name: str) -> Any:
        return getattr(self._frame, name)

    @property
    def f_back(self) -> "_Frame | None":
        frame = self._frame.f_back
        while frame is not None and frame.f_globals.get("__package__") == "samespan_core.hooks":
            frame = frame.f_back
        return None if frame is None else _Frame(frame)
