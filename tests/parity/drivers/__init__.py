"""One ordinary program for each framework, behind the same functions. None of them knows about tracing.

Only `custom` and `plain` do, since decorating is how a program with no framework gets its spans. A driver has
only the functions for what its framework can do, and `departures` names the scenarios that it cannot play.
"""

import importlib
import os
from importlib import metadata

import pytest
from packaging.version import Version

_PACKAGES = {
    "agentscope": ("agentscope",),
    "langchain": ("langchain", "langchain_openai"),
    "autogen": ("autogen_agentchat", "autogen_ext", "openai", "tiktoken"),
    "llama_index": ("llama_index.core", "llama_index.llms.openai_like"),
    "agent_framework": ("agent_framework", "agent_framework_openai"),
    "openai_agents": ("agents",),
    "pydantic_ai": ("pydantic_ai", "openai"),
    "custom": ("openai",),
    "plain": ("openai",),
}
COLUMNS = tuple(_PACKAGES)
FRAMEWORKS = COLUMNS[:-2]


def load(column):
    if column not in os.environ.get("SAMESPAN_TEST_COLUMNS", column).split(","):
        pytest.skip("not among SAMESPAN_TEST_COLUMNS")
    for package in _PACKAGES[column]:
        pytest.importorskip(package)
    return importlib.import_module(f"{__name__}.{column}")


def is_older(package, release):
    return any(Version(found.version) < Version(release) for found in metadata.distributions(name=package))
