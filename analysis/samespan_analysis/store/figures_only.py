"""A source without content. What is not listed here never reaches a view, a search or a rule."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import (
    EVERYTHING,
    RUN_FIELDS,
    Figures,
    Filter,
    Grouping,
    Order,
    Rows,
    RunPage,
    Sample,
    Source,
)
from samespan_analysis.model.spans import Event, Link, Span
from samespan_analysis.model.traces import Trace

ALLOWED_ATTRIBUTES = frozenset(
    {
        "deployment.environment.name",
        "error.type",
        "exception.type",
        "gen_ai.agent.name",
        "gen_ai.conversation.id",
        "gen_ai.operation.name",
        "gen_ai.output.type",
        "gen_ai.provider.name",
        "gen_ai.request.max_tokens",
        "gen_ai.request.model",
        "gen_ai.request.seed",
        "gen_ai.request.stream",
        "gen_ai.request.temperature",
        "gen_ai.request.top_p",
        "gen_ai.response.finish_reasons",
        "gen_ai.response.model",
        "gen_ai.response.time_to_first_chunk",
        "gen_ai.tool.call.id",
        "gen_ai.tool.name",
        "gen_ai.tool.type",
        "gen_ai.transfer.mode",
        "gen_ai.transfer.target.name",
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.reasoning.output_tokens",
        "gen_ai.workflow.name",
        "http.request.method",
        "http.response.status_code",
        "samespan.cache.hit",
        "samespan.framework.name",
        "samespan.framework.version",
        "samespan.link.type",
        "samespan.outcome",
        "samespan.total.input_tokens",
        "samespan.total.model_calls",
        "samespan.total.output_tokens",
        "samespan.total.tool_calls",
        "service.name",
        "service.version",
        "session.id",
    }
)

# Fields are listed too, so that one added to `Span` later stays hidden until someone decides otherwise.
_SPAN_FIELDS = (
    *("trace_id", "span_id", "parent_id", "name", "start_ns", "end_ns", "kind", "scope"),
    *("error", "error_type", "outcome", "service", "framework", "session", "agent"),
    *("provider", "model", "tool", "tool_call_id"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost"),
)


class NotAllowedError(UserError):
    """The request needs content."""


class FiguresOnly:
    """A `Source` that gives names, times and counts, and the attributes on the allow-list."""

    def __init__(self, source: Source, also_allowed: Collection[str] = ()) -> None:
        self._source = source
        self._allowed = ALLOWED_ATTRIBUTES.union(also_allowed)

    def refresh(self) -> bool:
        return self._source.refresh()

    def trace(self, trace_id: str) -> Trace:
        return self._strip(self._source.trace(trace_id))

    def traces(
        self, where: Filter = EVERYTHING, *, order: Order = "oldest", limit: int | None = None
    ) -> Iterator[Trace]:
        return map(self._strip, self._source.traces(where, order=order, limit=limit))

    def runs(
        self,
        where: Filter = EVERYTHING,
        *,
        order: Order = "newest",
        search: str = "",
        search_content: bool = False,
        offset: int = 0,
        limit: int = 50,
    ) -> RunPage:
        return self._source.runs(
            where, order=order, search=search, search_content=False, offset=offset, limit=limit
        )

    def totals(self, where: Filter = EVERYTHING) -> Figures:
        return self._source.totals(where)

    def totals_by(
        self, by: Grouping, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> list[Figures]:
        return self._source.totals_by(by, where, limit=limit)

    def samples(self, by: str, where: Filter = EVERYTHING, *, pair_by: str | None = None) -> list[Sample]:
        # A group is named by the attribute's value, so grouping by content would show it.
        for name in (by, pair_by):
            if name is not None and name not in RUN_FIELDS and name not in self._allowed:
                raise NotAllowedError(
                    f"{name!r} may hold content, so it is hidden; --allow-attribute NAME lets it through"
                )
        return self._source.samples(by, where, pair_by=pair_by)

    def sql(self, query: str, where: Filter = EVERYTHING) -> Rows:
        raise NotAllowedError("a query could read content")

    def close(self) -> None:
        self._source.close()

    def _strip(self, trace: Trace) -> Trace:
        return Trace(map(self._strip_span, trace.spans))

    def _strip_span(self, span: Span) -> Span:
        return Span(
            **{name: getattr(span, name) for name in _SPAN_FIELDS},
            attributes=self._keep(span.attributes),
            resource=self._keep(span.resource),
            # Logging bridges write the message as the event's name.
            events=[
                Event(event.name, event.time_ns, self._keep(event.attributes))
                for event in span.events
                if event.name == "exception"
            ],
            links=[Link(link.trace_id, link.span_id, self._keep(link.attributes)) for link in span.links],
        )

    def _keep(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in attributes.items() if key in self._allowed}
