"""What the three instrumentors share: version checks, and switching on and off any number of times."""

import threading
from abc import abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor
from packaging.requirements import Requirement

from samespan_core.base.framework import installed_version
from samespan_core.base.guard import report, warn_once
from samespan_core.config import settings

_lock = threading.RLock()


class FrameworkInstrumentor(BaseInstrumentor):
    _extra: ClassVar[str]
    _requirements: ClassVar[tuple[str, ...]]
    """The first must be installed. The others must fit if they are."""

    @abstractmethod
    def _instrument(self, **kwargs: Any) -> None:
        """Register the hooks, without importing the framework."""

    def instrumentation_dependencies(self) -> Collection[str]:
        return self._requirements[:1]

    def instrument(self, **kwargs: Any) -> None:
        """Takes the keywords of `configure()`. A missing framework is passed over; an unfit one warns."""
        settings.configure(**{name: kwargs[name] for name in settings.KEYWORDS if name in kwargs})
        # The loader of opentelemetry-instrument skips all later instrumentors after an exception.
        try:
            if problem := self._unfit_version():
                warn_once(problem, "%s", problem)
            elif self._is_installed():
                self._switch_on()
        except Exception as failure:
            report(failure)

    def uninstrument(self, **kwargs: Any) -> None:
        with _lock:
            self._is_instrumented_by_opentelemetry = False
            self._uninstrument()

    def _require(self) -> None:
        """Raise ImportError, saying what to install, unless the framework is there and fits."""
        if not self._is_installed():
            raise ModuleNotFoundError(
                f"{Requirement(self._requirements[0]).name} is not installed. "
                f'Install samespan[{self._extra}], or run: pip install "{self._requirements[0]}"'
            )
        if problem := self._unfit_version():
            raise ImportError(problem)

    def _switch_on(self) -> None:
        with _lock:
            if not self._is_instrumented_by_opentelemetry:
                self._instrument()
                self._is_instrumented_by_opentelemetry = True

    def _is_installed(self) -> bool:
        return installed_version(Requirement(self._requirements[0]).name) is not None

    def _unfit_version(self) -> str | None:
        for text in self._requirements:
            wanted = Requirement(text)
            found = installed_version(wanted.name)
            if found is not None and not wanted.specifier.contains(found, prereleases=True):
                return f'samespan cannot trace {wanted.name} {found}. Run: pip install "{text}"'
        return None


def as_adapter(name: str, kind: Any) -> Any:
    from samespan_core.hooks.adapter import Adapter, _switched_on

    adapter: Any = Adapter(name, kind._requirements, [])
    adapter.switch_on, adapter.switch_off = kind().instrument, kind().uninstrument
    _switched_on[name] = adapter
    return adapter
