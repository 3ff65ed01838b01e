"""The declared requirements: each floor is the version that is tested, and they fit beside other packages."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = {name: needs for name, needs in PROJECT["optional-dependencies"].items() if name != "all"}
PARTS = {"core": PROJECT["dependencies"], **EXTRAS}
OLDEST_PARTS = os.environ.get("SAMESPAN_TEST_OLDEST", "").split()
NEIGHBOURS = [
    "agent-framework",
    "agent-framework-core",
    "crewai",
    "google-adk",
    "litellm[proxy]",
    "llama-index",
    "openai-agents",
    "pydantic-ai",
    "fastapi==0.115.* rich==13.* duckdb==1.4.*",
]


def floors(parts):
    """The lowest allowed version, or None, of each dependency of these parts."""
    return {
        need.name: next((Version(bound.version) for bound in need.specifier if bound.operator == ">="), None)
        for part in parts
        for need in map(Requirement, PARTS[part])
    }


def test_every_dependency_has_a_floor():
    assert [name for name, floor in floors(PARTS).items() if floor is None] == []


def test_every_part_is_tested_at_its_floors():
    tested = re.findall(r"SAMESPAN_TEST_OLDEST = (.+)", (ROOT / "tox.ini").read_text("utf-8"))
    assert set(" ".join(tested).split()) == set(PARTS)


@pytest.mark.skipif(not OLDEST_PARTS, reason="runs in tox's *-oldest environments")
def test_the_installed_versions_are_the_floors():
    declared = floors(OLDEST_PARTS)
    assert {name: Version(metadata.version(name)) for name in declared} == declared


def resolve(*requirements):
    """The exact versions that an installer would choose today."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate", "--quiet"]
    result = subprocess.run(
        [*command, "--python", sys.executable], input="\n".join(requirements), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


@pytest.mark.skipif("SAMESPAN_TEST_INSTALL" not in os.environ, reason="run `tox -e install`")
@pytest.mark.parametrize("neighbour", NEIGHBOURS)
def test_the_command_installs_without_changing_what_is_there(neighbour):
    alone = resolve(*neighbour.split())
    assert set(alone) < set(resolve(*alone, f"samespan[analysis] @ {ROOT.as_uri()}"))
