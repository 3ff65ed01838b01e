"""Runs an example as a user does, and reads back what it recorded."""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

EXAMPLES = Path(__file__).parents[2] / "examples"
# The examples use AgentScope's `FunctionTool(permission=...)`, which its oldest supported releases lack.
_NEEDS = {
    "agentscope": ["agentscope>=2.0.8"],
    "langchain": ["langchain", "langchain-openai"],
    "autogen": ["autogen-agentchat", "autogen-ext", "openai", "tiktoken"],
    "llama_index": ["llama-index-core", "llama-index-llms-openai-like"],
    "agent_framework": ["agent-framework-core", "agent-framework-openai"],
    "openai_agents": ["openai-agents"],
    "pydantic_ai": ["pydantic-ai-slim", "openai"],
}
FRAMEWORKS = tuple(_NEEDS)


def require(*frameworks):
    for need in (Requirement(text) for framework in frameworks for text in _NEEDS[framework]):
        if not any(found.version in need.specifier for found in metadata.distributions(name=need.name)):
            pytest.skip(f"the example needs {need}")


def run(name, *arguments, cwd, launcher=(), timeout=150, **environment):
    command = [*launcher, sys.executable, EXAMPLES / name, *arguments]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=timeout
    )


def recorded(folder):
    """Pairs of a span's name and its attributes, in the order in which the spans started."""
    spans = [
        span
        for file in folder.glob("*.jsonl")
        for line in file.read_text(encoding="utf-8").splitlines()
        for resource in json.loads(line).get("resourceSpans", ())
        for scope in resource["scopeSpans"]
        for span in scope["spans"]
    ]
    spans.sort(key=lambda span: int(span["startTimeUnixNano"]))
    return [(s["name"], {a["key"]: next(iter(a["value"].values())) for a in s["attributes"]}) for s in spans]
