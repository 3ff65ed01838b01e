"""Makes the copy of a span that may be written to a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from opentelemetry.attributes import BoundedAttributes
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.trace import Link, Status

from samespan_core.config import settings
from samespan_core.export.scrubbing import text
from samespan_core.export.scrubbing.attributes import AttributeScrubber, parse_json
from samespan_core.export.scrubbing.keys import KeyKind, kind_of
from samespan_core.export.span_copy import SpanCopy

_OWN_SCOPE = "samespan"
_OWN_KEYS = ("gen_ai.", "samespan.", "server.port")
_FINISH_REASONS = "gen_ai.response.finish_reasons"
_NUMBERED_REASON = re.compile(r"(?:gen_ai\.completion|llm\.output_messages)\.[0-9]+\..*finish_reason")
_CONTENT_EVENT = re.compile(r"gen_ai\.(?:\w+\.message|choice)|(?:gen_ai|llm)\.content\..+")
_QUERY_IN_NAME = re.compile(r"\?[^\s=]{0,64}=.*", re.DOTALL)
_CLASS_NAME = re.compile(r"[A-Za-z_][\w.<>]*", re.ASCII)
_COMMAND_LINE = ("process.command_args", "process.command_line")


class Scrubber:
    """Applies one set of settings to spans."""

    def __init__(self, chosen: settings.Settings) -> None:
        self.settings = chosen
        self._attributes = AttributeScrubber(chosen)
        self._captures = self._attributes.captures
        self._redact_name = lru_cache(maxsize=1024)(self._attributes.redact)
        self._last_resource: tuple[Resource, Resource] | None = None

    def scrub(self, span: ReadableSpan) -> ReadableSpan:
        scope = span.instrumentation_scope
        if scope is not None and scope.name == _OWN_SCOPE:
            return self._scrub_own(span)
        given = span.attributes or {}
        attributes = self._attributes.scrub(given)
        if not self._captures and _FINISH_REASONS not in given and (reasons := list(_finish_reasons(span))):
            attributes[_FINISH_REASONS] = reasons
        return SpanCopy(
            span,
            name=self._span_name(str(span.name), given, attributes),
            attributes=attributes,
            events=[self._event(event) for event in span.events if self._keeps(event)],
            links=self._links(span),
            status=self._status(span),
            resource=self.scrub_resource(span.resource),
        )

    def _scrub_own(self, span: ReadableSpan) -> ReadableSpan:
        """Our spans are clean as made, but other code can add to them while they are current."""
        attributes, resource = span.attributes or {}, self.scrub_resource(span.resource)
        added = {key: attributes[key] for key in attributes if _needs_scrubbing(key, self._captures)}
        events, description = span.events, span.status.description
        if not (added or events or description or span.links) and resource is span.resource:
            return span
        kept = {key: value for key, value in attributes.items() if key not in added}
        # With capture off, our description is the error's type or class.
        error_type = attributes.get("error.type")
        is_ours = error_type and (description == error_type or _CLASS_NAME.fullmatch(description or ""))
        return SpanCopy(
            span,
            name=span.name,
            attributes=kept | self._attributes.scrub(added),
            events=[one if self._is_own(one) else self._event(one) for one in events if self._keeps(one)],
            links=self._links(span),
            status=span.status if is_ours else self._status(span),
            resource=resource,
        )

    def _span_name(self, name: str, given: Mapping[str, Any], kept: Mapping[str, Any]) -> str:
        if not self._captures:
            name = _QUERY_IN_NAME.sub("", name)
            # Some instrumentors name a span after its statement or its task.
            removed = (value for key, value in given.items() if key not in kept and key != "logfire.msg")
            if not text.is_name(name) and any(_quotes(name, value) for value in removed):
                name = first if text.is_name(first := name.strip().partition(" ")[0]) else "span"
        return self._redact_name(name) or "span"

    def _is_own(self, event: Event) -> bool:
        """Ours has no `exception.escaped`, which the SDK sets, and no message while capture is off."""
        foreign_key = "exception.escaped" if self._captures else "exception.message"
        return event.name == "exception" and foreign_key not in (event.attributes or {})

    def _keeps(self, event: Event) -> bool:
        return self._captures or not _CONTENT_EVENT.fullmatch(str(event.name))

    def _event(self, event: Event) -> Event:
        # Logging bridges write the message as the event's name.
        name = str(event.name)
        name = self._attributes.redact(name) if self._captures or text.is_label(name) else ""
        return Event(name or "event", self._bounded(event), event.timestamp)

    def _links(self, span: ReadableSpan) -> list[Link]:
        return [Link(link.context, self._bounded(link)) for link in span.links]

    def _bounded(self, holder: Event | Link) -> BoundedAttributes:
        """Scrubbed attributes, in the type that carries the count of those that the SDK dropped."""
        attributes = BoundedAttributes(attributes=self._attributes.scrub(holder.attributes))
        attributes.dropped = holder.dropped_attributes
        return attributes

    def _status(self, span: ReadableSpan) -> Status:
        status = span.status
        if not status.description:
            return status
        if self._captures:
            return Status(status.status_code, self._attributes.redact(status.description))
        # The SDK writes "Class: message".
        first = status.description.partition(":")[0]
        classes = [(span.attributes or {}).get("error.type")]
        classes += [(event.attributes or {}).get("exception.type") for event in span.events]
        is_class = any(str(name).rpartition(".")[2] == first for name in classes if name)
        return Status(status.status_code, first if is_class else None)

    def scrub_resource(self, resource: Resource) -> Resource:
        """A command line can hold a prompt. The rest of a resource is the operator's own description."""
        last = self._last_resource
        if last is None or last[0] is not resource:
            given, scrubbed = dict(resource.attributes), resource
            if command := {key: given.pop(key) for key in _COMMAND_LINE if key in given}:
                scrubbed = Resource(given | self._attributes.scrub(command), resource.schema_url)
            last = self._last_resource = resource, scrubbed
        return last[1]


@lru_cache(maxsize=4096)
def _needs_scrubbing(key: str, captures: bool) -> bool:
    """Whether an attribute on one of our spans can hold text that other code put there."""
    kind = kind_of(key)
    if key.startswith(_OWN_KEYS):
        return kind is KeyKind.KNOWN_CONTENT and not captures
    return kind is not KeyKind.NAME


def _quotes(name: str, value: object) -> bool:
    if not isinstance(value, str):
        return False
    return value.strip().startswith(name.strip().rstrip(".…")) or (not text.is_name(value) and value in name)


def _finish_reasons(span: ReadableSpan) -> Iterator[str]:
    """The finish reasons that stand inside a span's messages, and would be removed with them."""
    attributes = span.attributes or {}
    if "llm.finish_reason" in attributes:
        return
    events = [(event.name, event.attributes or {}) for event in span.events]
    reasons: list[Any] = [value for key, value in attributes.items() if _NUMBERED_REASON.fullmatch(key)]
    reasons = reasons or [fields.get("finish_reason") for name, fields in events if name == "gen_ai.choice"]
    for fields in (attributes, *(fields for _, fields in events)):
        messages = fields.get("gen_ai.output.messages") or fields.get("gen_ai.completion")
        messages = parse_json(messages) if isinstance(messages, str) else messages
        if isinstance(messages, Sequence):
            reasons = [one.get("finish_reason") for one in messages if isinstance(one, Mapping)] or reasons
            break
    yield from (reason for reason in reasons if isinstance(reason, str) and reason and text.is_label(reason))


_current: Scrubber | None = None


def current_scrubber() -> Scrubber:
    """The scrubber for the settings now in force."""
    global _current
    scrubber, chosen = _current, settings.current()
    if scrubber is None or scrubber.settings is not chosen:
        scrubber = _current = Scrubber(chosen)
    return scrubber
