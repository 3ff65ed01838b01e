"""The declared requirements: each floor is the version that is tested, and they fit beside other packages."""

import os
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


def floors(parts):
    """The lowest allowed version, or None, of each dependency of these parts."""
    return {
        need.name: next((Version(bound.version) for bound in need.specifier if bound.operator == ">="), None)
        for part in parts
        for need in map(Requirement, PARTS[part])
    }


@pytest.mark.skipif(not OLDEST_PARTS, reason="runs in tox's *-oldest environments")
def test_the_installed_versions_are_the_floors():
    declared = floors(OLDEST_PARTS)
    assert {name: Version(metadata.version(name)) for name in declared} == declared
