"""Reads a toolkit without awaiting it, which could ask its MCP servers for their tools again."""

import re
from typing import Any


def description(toolkit: Any, name: str) -> str | None:
    """Of tools with one name, the last counts."""
    found = None
    for group in toolkit.tool_groups:
        for tool in group.tools:
            if tool.name == name:
                found = tool.description
        for client in group.mcps:
            for tool in getattr(client, "_cached_tools", None) or ():
                if name == f"mcp__{client.name}__{re.sub(r'[^a-zA-Z0-9_-]', 'x', tool.name)}":
                    found = tool.description
    return found
