"""A source without content. What is not listed here never reaches a view, a search or a rule."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import tzinfo
from itertools import starmap
from typing import Any, TypeVar

from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.conventions.fields import as_text
from samespan_analysis.model.runs import Run
from samespan_analysis.model.scores import Score
from samespan_analysis.model.source import (
    DAY,
    EVERYTHING,
    NAME_FILTERS,
    RUN_FIELDS,
    USER,
    Figures,
    Filter,
    Group,
    Grouping,
    Matchable,
    NameSearch,
    Order,
    Rows,
    RunPage,
    Sample,
    ScoreFigures,
    ScoreTest,
    Source,
    sorted_groups,
)
from samespan_analysis.model.spans import Event, Link, Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.store.allowed_attributes import ALLOWED_ATTRIBUTES
from samespan_analysis.store.masking import NameMask

# Fields are listed too, so that one added to `Span` later stays hidden until someone decides otherwise.
_SPAN_FIGURES = (
    *("trace_id", "span_id", "parent_id", "start_ns", "end_ns", "kind", "error", "outcome"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost"),
    *("failed_in_reply", "timed", "is_request", "remote_parent", "nested", "chance", "first_chunk_ns"),
    *("sampling_rate", "run_id", "weight", "counts_call", "counts_tokens", "lacks_tokens"),
)
_SPAN_NAMES = (
    *("name", "scope", "error_type", "service", "framework", "session", "agent"),
    *("provider", "model", "tool", "tool_call_id"),
)
_RUN_NAMES = (
    "name",
    "error_type",
    "service",
    "session",
    "services",
    "frameworks",
    "agents",
    "models",
    "tools",
    "scores",
)
_UNMASKED_ATTRIBUTES = frozenset({"gen_ai.request.seed"})  # a long number, but no one's
_USER_ID = "user.id"
_MASKED_FILTERS = [name for name in NAME_FILTERS if name != USER]
_NO_RUN = Filter(until_ns=0)

_Record = TypeVar("_Record", Filter, Run, Figures, Sample, Score, ScoreFigures, ScoreTest)


class NotAllowedError(UserError):
    """The request needs content."""


class FiguresOnly(Source):
    """Filters what another source returns, down to times, counts, masked names and the allowed attributes.

    Filters and searches go by the names as they are shown, so neither can test a guess at what is masked.
    The attributes in `also_allowed` are shown as they are.
    """

    def __init__(self, source: Source, also_allowed: Collection[str] = ()) -> None:
        self._source = source
        self._allowed = ALLOWED_ATTRIBUTES.union(also_allowed)
        self._unmasked = _UNMASKED_ATTRIBUTES.union(also_allowed)
        self._names = NameMask()
        self._hidden: dict[tuple[str | None, str], str] = {}
        """The owner's values, by attribute (`None` for the search) and by what stands for them here."""

    def mask_filter(self, where: Filter) -> Filter:
        """The filter that chooses here what `where` chooses in the full source. For the owner's filters.

        It can be shown, as a mere mark stands for a search and for the value of a hidden attribute.
        """
        return replace(
            self._mask_fields(where, _MASKED_FILTERS),
            scores=tuple(self._mask_fields(test, ["name", "value"]) for test in where.scores),
            user=None if where.user is None else self._hide(_USER_ID, where.user),
            attributes=tuple((name, self._hide(name, value)) for name, value in where.attributes),
            text=self._hide(None, where.text) if where.text else None,
        )

    def refresh(self) -> bool:
        return self._source.refresh()

    def damaged(self) -> list[str]:
        return ["a part of the input could not be read"] * len(self._source.damaged())

    def unused_prices(self, where: Filter = EVERYTHING) -> list[str]:
        return self._source.unused_prices(self._unmask(where))

    def find(self, wanted: str) -> list[Trace]:
        return list(map(self._strip, self._source.find(wanted)))

    def traces(
        self, where: Filter = EVERYTHING, *, order: Order = "oldest", limit: int | None = None
    ) -> Iterator[Trace]:
        return map(self._strip, self._source.traces(self._unmask(where), order=order, limit=limit))

    def outside_runs(self) -> Iterator[Trace]:
        return map(self._strip, self._source.outside_runs())

    def runs(
        self, where: Filter = EVERYTHING, *, order: Order = "newest", offset: int = 0, limit: int = 50
    ) -> RunPage:
        page = self._source.runs(self._unmask(where), order=order, offset=offset, limit=limit)
        return RunPage(list(map(self._strip_run, page.runs)), page.total)

    def all_runs(self, where: Filter = EVERYTHING, *, order: Order = "newest") -> Iterator[Run]:
        return map(self._strip_run, self._source.all_runs(self._unmask(where), order=order))

    def time_range(self, where: Filter = EVERYTHING) -> tuple[int, int] | None:
        return self._source.time_range(self._unmask(where))

    def values(
        self, field: str, where: Filter = EVERYTHING, *, search: str = "", limit: int = 20
    ) -> list[str]:
        where = self._unmask(where)
        if (
            field not in _MASKED_FILTERS
            and self._require(_USER_ID if field == USER else field) in self._unmasked
        ):
            return self._source.values(field, where, search=search, limit=limit)
        # The store's order among equals would tell how the masked names sort, which helps to guess them.
        shown = map(self._names.mask, self._source.values(field, where, limit=2**60))
        return sorted(name for name in shown if search.strip().lower() in name.lower())[:limit]

    def attribute_names(self, where: Filter = EVERYTHING) -> list[str]:
        return [name for name in self._source.attribute_names(self._unmask(where)) if name in self._allowed]

    def matchable(self, where: Filter, run_ids: Collection[str]) -> dict[str, Matchable]:
        found = self._source.matchable(self._unmask(where), run_ids)
        return {
            run_id: Matchable(
                [], sorted(shown for pair in one.attributes for shown in self._keep(dict([pair])).items())
            )
            for run_id, one in found.items()
        }

    def names(self, where: Filter = EVERYTHING, *, search: str = "") -> list[str]:
        shown = map(self._names.mask, self._source.names(self._unmask(where)))
        return sorted(name for name in shown if search.strip().lower() in name.lower())

    def totals(self, where: Filter = EVERYTHING) -> Figures:
        return self._source.totals(self._unmask(where))

    def totals_by(
        self, by: Grouping, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> list[Figures]:
        groups = self._source.totals_by(by, self._unmask(where), limit=limit)
        return [self._mask_fields(group, ["name"]) for group in groups]

    def groups(
        self, by: Sequence[str], where: Filter = EVERYTHING, *, zone: tzinfo | None = None
    ) -> list[Group]:
        plain = [
            name == DAY
            or (
                name not in RUN_FIELDS and self._require(_USER_ID if name == USER else name) in self._unmasked
            )
            for name in by
        ]
        return sorted_groups(
            Group(
                tuple(
                    one if keep else self._mask(one) for one, keep in zip(group.values, plain, strict=True)
                ),
                group.figures,
            )
            for group in self._source.groups(by, self._unmask(where), zone=zone)
        )

    def periods(self, where: Filter, start_ns: int, step_ns: int, count: int) -> list[Figures]:
        return self._source.periods(self._unmask(where), start_ns, step_ns, count)

    def score_totals(self, where: Filter = EVERYTHING) -> list[ScoreFigures]:
        found = self._source.score_totals(self._unmask(where))
        return [self._mask_fields(figures, ["name", "labels"]) for figures in found]

    def scores(self, where: Filter = EVERYTHING) -> Iterator[Score]:
        return map(self._strip_score, self._source.scores(self._unmask(where)))

    def streams_without_usage(self, where: Filter = EVERYTHING) -> dict[str | None, int]:
        found = self._source.streams_without_usage(self._unmask(where))
        return {self._mask(framework): calls for framework, calls in found.items()}

    def samples(self, by: str, where: Filter = EVERYTHING, *, pair_by: str | None = None) -> list[Sample]:
        for name in (by, pair_by):
            if name is not None and name not in RUN_FIELDS:
                self._require(name)
        labels = {"group": by, "pair": pair_by, "models": "model"}
        masked = [label for label, name in labels.items() if name in RUN_FIELDS or name not in self._unmasked]
        samples = self._source.samples(by, self._unmask(where), pair_by=pair_by)
        return [self._mask_fields(sample, [*masked, "session", "scores"]) for sample in samples]

    def sql(
        self, query: str, where: Filter = EVERYTHING, *, limit: int | None = None
    ) -> AbstractContextManager[Rows]:
        raise NotAllowedError("a query could read content")

    def close(self) -> None:
        self._source.close()

    def _require(self, attribute: str) -> str:
        """A group or a suggestion would show the attribute's value, and a filter would test a guess at it."""
        if attribute not in self._allowed:
            raise NotAllowedError(
                f"{attribute!r} may hold content, so it is hidden; --allow-attribute NAME lets it through"
            )
        return attribute

    def _hide(self, attribute: str | None, value: str) -> str:
        if attribute in self._allowed:
            return value if attribute in self._unmasked else self._names.mask(value)
        mark = f"[hidden {len(self._hidden) + 1}]"
        self._hidden[attribute, mark] = value
        return mark

    def _original(self, attribute: str, shown: str) -> str | None:
        if (attribute, shown) in self._hidden:
            return self._hidden[attribute, shown]
        return shown if self._require(attribute) in self._unmasked else self._names.original(shown)

    def _with_search(self, where: Filter) -> Filter:
        """The store searches names as they are written, so it is told where those that are shown differ."""
        if where.fixed_text:
            if (None, where.fixed_text) not in self._hidden:
                raise NotAllowedError("only the owner's search may look at content")
            where = replace(where, fixed_text=self._hidden[None, where.fixed_text])
        wanted = (where.text or "").strip()
        if (None, wanted) in self._hidden:
            return replace(where, text=self._hidden[None, wanted], names_only=None)
        if not wanted:
            return where
        hits = self._source.names(replace(where, text=None), search=wanted)
        missed = [
            name
            for name in hits
            if (shown := self._names.mask(name)) != name and wanted.lower() not in shown.lower()
        ]
        found = self._names.shown_with(wanted.lower())
        return replace(where, names_only=NameSearch(tuple(missed), tuple(found)))

    def _unmask(self, where: Filter) -> Filter:
        original = self._names.original
        given = {name: shown for name in _MASKED_FILTERS if (shown := getattr(where, name)) is not None}
        originals: dict[str, Any] = {name: original(shown) for name, shown in given.items()}
        if where.user is not None:
            originals[USER] = self._original(_USER_ID, where.user)
        attributes: list[Any] = [(name, self._original(name, shown)) for name, shown in where.attributes]
        tests: list[Any] = [
            (
                original(test.name),
                test.operator,
                original(test.value) if isinstance(test.value, str) else test.value,
            )
            for test in where.scores
        ]
        if None in originals.values() or any(None in part for part in (*tests, *attributes)):
            return _NO_RUN
        scores = tuple(starmap(ScoreTest, tests))
        return self._with_search(replace(where, **originals, scores=scores, attributes=tuple(attributes)))

    def _mask(self, value: Any) -> Any:
        """`value` with each text in it masked. A whole number counts as text, as it may be a session's id."""
        if isinstance(value, str):
            return self._names.mask(value)
        if isinstance(value, list | tuple):
            return type(value)(map(self._mask, value))
        if isinstance(value, dict):
            return {self._mask(key): self._mask(item) for key, item in value.items()}
        if isinstance(value, int | float) and abs(value) >= 10**9 and value % 1 == 0:
            text = as_text(value)
            return value if self._names.mask(text) == text else self._names.mask(text)
        return value

    def _mask_fields(self, record: _Record, names: Iterable[str]) -> _Record:
        values = ((name, getattr(record, name)) for name in names)
        changes = {name: masked for name, value in values if (masked := self._mask(value)) != value}
        return replace(record, **changes) if changes else record

    def _strip(self, trace: Trace) -> Trace:
        run, scores = self._strip_run(trace.run), list(map(self._strip_score, trace.scores))
        return Trace.of(run, map(self._strip_span, trace.spans), scores)

    def _strip_run(self, run: Run) -> Run:
        masked = self._mask_fields(run, _RUN_NAMES)
        return masked if run.user is None or _USER_ID in self._allowed else replace(masked, user=None)

    def _strip_score(self, score: Score) -> Score:
        return replace(self._mask_fields(score, ["name", "label"]), explanation=None)

    def _strip_span(self, span: Span) -> Span:
        return Span(
            **{name: getattr(span, name) for name in _SPAN_FIGURES},
            **{name: self._mask(getattr(span, name)) for name in _SPAN_NAMES},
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
        return {
            key: value if key in self._unmasked else self._mask(value)
            for key, value in attributes.items()
            if key in self._allowed
        }
