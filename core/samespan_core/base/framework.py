"""What the core needs to know about the framework that an operation runs in."""

from collections.abc import Callable
from functools import cached_property
from importlib import metadata


class Framework:
    """`unwrap` gives the exception inside one of the framework's own wrappers, and None for any other."""

    def __init__(
        self,
        name: str,
        distribution: str | None = None,
        unwrap: Callable[[BaseException], BaseException | None] = lambda error: None,
    ) -> None:
        self.name, self.distribution, self.unwrap = name, distribution, unwrap

    @cached_property
    def attributes(self) -> dict[str, str]:
        attributes = {"samespan.framework.name": self.name}
        if self.distribution and (version := installed_version(self.distribution)):
            attributes["samespan.framework.version"] = version
        return attributes


def installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
