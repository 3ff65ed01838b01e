"""What the core needs to know about the framework that an operation runs in."""

from collections.abc import Callable
from importlib import metadata

from packaging.requirements import Requirement

Unwrap = Callable[[BaseException], BaseException | None]
"""Gives the exception inside one of a framework's own wrappers, and None for any other."""


class Framework:
    """A framework's name and version, and how it wraps exceptions."""

    def __init__(self, name: str, version: str | None = None, unwrap: Unwrap | None = None) -> None:
        self.name = name
        self.unwrap: Unwrap = unwrap or (lambda error: None)
        self.attributes = {"samespan.framework.name": name}
        if version:
            self.attributes["samespan.framework.version"] = version


CUSTOM = Framework("custom")
"""For the decorators, and for plain clients outside any framework."""


def installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def is_met(requirement: str) -> bool:
    """Whether a requirement such as `toy>=2` is installed."""
    wanted = Requirement(requirement)
    found = installed_version(wanted.name)
    return found is not None and wanted.specifier.contains(found, prereleases=True)
