"""An adapter: a framework's name, the versions that it supports and its table of hooks."""

import threading
from collections.abc import Callable, Sequence
from typing import ClassVar

from packaging.requirements import Requirement

from samespan_core.base.framework import Framework, Unwrap, installed_version
from samespan_core.base.guard import report, warn_once
from samespan_core.hooks.call import AdapterState
from samespan_core.hooks.hook import ChunkHook, Hook
from samespan_core.hooks.patches import Patches

_lock = threading.RLock()
_switched_on: dict[str, "Adapter"] = {}


def switched_on() -> dict[str, "Adapter"]:
    """The adapters whose hooks are in, by name."""
    return dict(_switched_on)


class SharedHooks:
    """Hooks that several adapters need. They go in once, and stay until the last holder lets go."""

    def __init__(self, name: str, hooks: Sequence[Hook | ChunkHook]) -> None:
        self.name, self.hooks = name, hooks
        self._holders: set[str] = set()
        self._patches: Patches | None = None

    def hold(self, holder: str) -> None:
        if holder not in self._holders:
            with _lock:
                self._patches = self._patches or Patches(self.hooks, AdapterState(Framework(self.name)))
                self._holders.add(holder)

    def release(self, holder: str) -> None:
        with _lock:
            self._holders.discard(holder)
            if not self._holders and self._patches is not None:
                self._patches.remove()
                self._patches = None


class Adapter:
    """The tracing of one framework. Publish it under the entry-point group `samespan.adapters`.

    Args:
        name: The value of `samespan.framework.name`, and the name of the entry point.
        requires: Requirements, as pip writes them. The first is the framework, whose version goes on the
            spans. The others must fit if they are installed.
        hooks: The table of hooks.
        unwrap: Gives the exception inside one of the framework's own wrappers, and None for any other.
        state: Makes the object that readers get as `call.state`. `uninstrument()` drops it.
    """

    always_shared: ClassVar[tuple[SharedHooks, ...]] = ()

    def __init__(
        self,
        name: str,
        requires: Sequence[str],
        hooks: Sequence[Hook | ChunkHook | SharedHooks],
        *,
        unwrap: Unwrap | None = None,
        state: Callable[[], object] | None = None,
    ) -> None:
        if isinstance(requires, str) or not requires:
            raise ValueError(f'requires must be a list of requirements, such as ["{name}>=1"]')
        self.name, self.requires = name, tuple(requires)
        self.hooks = [hook for hook in hooks if not isinstance(hook, SharedHooks)]
        self._shared = [*self.always_shared, *(hook for hook in hooks if isinstance(hook, SharedHooks))]
        self._unwrap, self._make_state = unwrap, state
        self._distribution = Requirement(self.requires[0]).name
        self._patches: Patches | None = None

    @property
    def is_on(self) -> bool:
        return self._patches is not None

    def require(self) -> None:
        """Raise ImportError, saying what to install, unless the framework is there and fits."""
        if installed_version(self._distribution) is None:
            raise ModuleNotFoundError(
                f'{self._distribution} is not installed. Run: pip install "{self.requires[0]}"'
            )
        if problem := self._unfit_version():
            raise ImportError(problem)

    def switch_on(self) -> AdapterState | None:
        """Put the hooks in, once. A missing framework is passed over; one that does not fit warns."""
        try:
            with _lock:
                if self._patches is None:
                    self._install()
                return None if self._patches is None else self._patches.state
        except Exception as failure:
            report(failure)
            return None

    def switch_off(self) -> None:
        with _lock:
            patches, self._patches = self._patches, None
            if patches is not None:
                _switched_on.pop(self.name, None)
                patches.remove()
            for shared in self._shared:
                shared.release(self.name)

    def _install(self) -> None:
        # Read now: at the first span it would be blocking I/O inside the program's event loop.
        version = installed_version(self._distribution)
        if problem := self._unfit_version():
            warn_once(problem, "%s", problem)
        elif version is not None:
            framework = Framework(self.name, version, self._unwrap)
            own = None if self._make_state is None else self._make_state()
            # First in and last out, so that the adapter's hook on the same function is the outer one.
            for shared in self._shared:
                shared.hold(self.name)
            self._patches = Patches(self.hooks, AdapterState(framework, own))
            _switched_on[self.name] = self

    def _unfit_version(self) -> str | None:
        for text in self.requires:
            wanted = Requirement(text)
            found = installed_version(wanted.name)
            if found is not None and not wanted.specifier.contains(found, prereleases=True):
                return f'samespan cannot trace {wanted.name} {found}. Run: pip install "{text}"'
        return None
