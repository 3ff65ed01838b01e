"""An adapter in the shape that `opentelemetry-instrument` loads."""

from collections.abc import Collection
from typing import Any, ClassVar

from opentelemetry.instrumentation.instrumentor import BaseInstrumentor

from samespan_core.config import settings
from samespan_core.hooks.adapter import Adapter


class AdapterInstrumentor(BaseInstrumentor):
    """Switches `adapter` on and off, any number of times."""

    adapter: ClassVar[Adapter]

    @property
    def is_instrumented_by_opentelemetry(self) -> bool:
        return self.adapter.is_on

    def instrumentation_dependencies(self) -> Collection[str]:
        return self.adapter.requires[:1]

    def instrument(self, **kwargs: Any) -> None:
        """Takes the keywords of `configure()`. A missing framework is passed over; an unfit one warns."""
        settings.configure(**{name: kwargs[name] for name in settings.KEYWORDS if name in kwargs})
        self.adapter.switch_on()

    def uninstrument(self, **kwargs: Any) -> None:
        self._uninstrument()

    def _uninstrument(self, **kwargs: Any) -> None:
        self.adapter.switch_off()
