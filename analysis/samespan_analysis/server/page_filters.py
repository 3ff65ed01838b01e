"""The filters that a page asks for, within those that the command line has fixed."""

import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, tzinfo
from typing import Any

from starlette.datastructures import QueryParams

from samespan_analysis.analyses.filters import parse_attributes, parse_score_tests, parse_status
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.times import parse_length, parse_range, zone_named
from samespan_analysis.model.source import NAME_FILTERS, Filter
from samespan_analysis.present.pages.data import Data

_TICK_NS = 10 * 10**9
_FIELDS = {**{name: name for name in (*NAME_FILTERS, "status")}, "search": "text"}
"""The fields of `Filter` that hold one text, by the name of their option."""
_NARROWER = {("status", "failed", "error"), ("status", "failed", "limit")}


def clock_tick() -> int:
    """It changes whenever a range such as the last hour moves on."""
    return time.time_ns() // _TICK_NS


def reader_zone(query: QueryParams) -> tzinfo:
    """The browser's zone, or its offset where this system does not know the name."""
    for name in (query.get("zone"), query.get("offset")):
        with suppress(UserError):
            if name:
                return zone_named(name)
    return UTC


def narrowed(fixed: Filter, query: QueryParams) -> Filter:
    """A page can narrow the command line's filters, but not widen them."""
    asked: dict[str, Any] = {}
    for option, field in _FIELDS.items():
        if value := query.get(option):
            given = getattr(fixed, field)
            if field == "text":
                asked["fixed_text"] = given
            elif given not in (None, value) and (field, given, value) not in _NARROWER:
                raise UserError(f"This dashboard was started with --{option} {given}.")
            asked[field] = value
    parse_status(asked.get("status"))
    since, until = query.get("since") or None, query.get("until") or None
    since_ns, until_ns = parse_range(since, until, reader_zone(query))
    return replace(
        within(fixed, _steadied(since, since_ns), _steadied(until, until_ns)),
        scores=fixed.scores + parse_score_tests(filter(None, query.getlist("score"))),
        attributes=fixed.attributes + parse_attributes(query.getlist("attribute")),
        **asked,
    )


def within(where: Filter, since_ns: int | None, until_ns: int | None) -> Filter:
    """The filter, kept to this range too."""
    starts = [one for one in (where.since_ns, since_ns) if one is not None]
    ends = [one for one in (where.until_ns, until_ns) if one is not None]
    return replace(where, since_ns=max(starts, default=None), until_ns=min(ends, default=None))


def fixed_filters(where: Filter) -> list[Data]:
    """Each as its option's `name`, with a `text` or a time in `ms`."""
    times = {"since": where.since_ns, "until": where.until_ns}
    texts = [
        *((option, getattr(where, field)) for option, field in _FIELDS.items()),
        *(("attribute", f"{name}={value}") for name, value in where.attributes),
        *(("score", f"{test.name}{test.operator}{_bound(test.value)}") for test in where.scores),
    ]
    return [{"name": name, "ms": max(1, ns // 10**6)} for name, ns in times.items() if ns is not None] + [
        {"name": name, "text": text} for name, text in texts if text is not None
    ]


def _bound(value: float | str) -> str:
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


def _steadied(text: str | None, time_ns: int | None) -> int | None:
    """A time back from now moves in ticks, so that the requests of one refresh have the same filter."""
    try:
        return max(0, clock_tick() * _TICK_NS - parse_length(text or ""))
    except UserError:
        return time_ns
