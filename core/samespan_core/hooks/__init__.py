"""The adapter kit: hooks on a framework's functions, and readers that turn their calls into operations."""

from samespan_core.hooks.call import Call
from samespan_core.hooks.classes import Classes, cached_by_class
from samespan_core.hooks.hook import ChunkHook, Hook
from samespan_core.hooks.readers import Instead, Observer, Progress, Reader, with_context
from samespan_core.hooks.steps import StepReader
from samespan_core.hooks.streamed_text import StreamedText
from samespan_core.hooks.tool_calls import Ending, ToolCalls, ToolCallState, ToolReader

__all__ = [
    "Call",
    "ChunkHook",
    "Classes",
    "Ending",
    "Hook",
    "Instead",
    "Observer",
    "Progress",
    "Reader",
    "StepReader",
    "StreamedText",
    "ToolCallState",
    "ToolCalls",
    "ToolReader",
    "cached_by_class",
    "with_context",
]
