"""What an adapter for another framework needs. The manual's page on writing an adapter shows it in use."""

from samespan import providers
from samespan_core.base.messages import Message, Reasoning, Text, ToolDefinition, ToolRequest, ToolResponse
from samespan_core.hooks import Call, Ending, Hook, Progress, Reader, StepReader, ToolReader, adapter
from samespan_core.operations import AgentRun, ModelCall, Tokens

__all__ = [
    "Adapter",
    "AgentRun",
    "Call",
    "Ending",
    "Hook",
    "Message",
    "ModelCall",
    "Progress",
    "Reader",
    "Reasoning",
    "StepReader",
    "Text",
    "Tokens",
    "ToolDefinition",
    "ToolReader",
    "ToolRequest",
    "ToolResponse",
]


class Adapter(adapter.Adapter):
    __doc__ = adapter.Adapter.__doc__
    always_shared = (providers.TAP,)
