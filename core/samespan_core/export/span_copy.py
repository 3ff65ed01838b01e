"""A changed copy of a span that has ended. The original is shared with other processors."""

from typing import Any

from opentelemetry.sdk.trace import ReadableSpan


class SpanCopy(ReadableSpan):
    """Has the original's name, attributes, events, links, status and resource, except those in `changed`."""

    def __init__(self, original: ReadableSpan, **changed: Any) -> None:
        for name in ("name", "attributes", "events", "links", "status", "resource"):
            if name not in changed:
                changed[name] = getattr(original, name)
        super().__init__(
            context=original.get_span_context(),
            parent=original.parent,
            kind=original.kind,
            start_time=original.start_time,
            end_time=original.end_time,
            instrumentation_scope=original.instrumentation_scope,
            **changed,
        )
        self._original = original

    @property
    def dropped_attributes(self) -> int:
        return self._original.dropped_attributes

    @property
    def dropped_events(self) -> int:
        return self._original.dropped_events

    @property
    def dropped_links(self) -> int:
        return self._original.dropped_links
