"""Filters as people type them, for the command, the dashboard and `samespan.load`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import cast

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.text import excerpt
from samespan_analysis.model.source import EVERYTHING, NAME_FILTERS, Filter, ScoreOperator, ScoreTest, Source
from samespan_analysis.model.spans import STATUSES

_SCORE_TEST = re.compile(r"([^<>=]+?)\s*(<=|>=|!=|==?|<|>)\s*([^<>=\s].*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_MAX_NAMES_LISTED = 10
_MAX_CLOSE_NAMES = 3
_MAX_NAMES_COMPARED = 5000


def parse_status(text: str | None) -> str | None:
    if text not in (None, "failed", *STATUSES):
        raise UserError(f"a status is one of {', '.join(STATUSES)} and failed, not {text!r}")
    return text


def parse_score_tests(texts: Iterable[str]) -> tuple[ScoreTest, ...]:
    """Tests such as `correct<1`. `true` and `false` are 1 and 0, and any other word is a label."""
    return tuple(map(_parse_score_test, texts))


def parse_attributes(texts: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """Names and values such as `tenant=acme`."""
    pairs = []
    for text in texts:
        name, _, value = text.partition("=")
        if not name.strip() or not value:
            raise UserError(f"{text!r} is not an attribute and its value: write it like tenant=acme")
        pairs.append((name.strip(), value))
    return tuple(pairs)


def near_misses(source: Source, where: Filter, within: Filter = EVERYTHING) -> list[str]:
    """A message for each name in the filter that no run has, since it is likely a slip, and what is close.

    It looks only at the runs that `within` chooses, which are all that the reader may know of.
    """
    if where.since_ns is not None and where.until_ns is not None and where.until_ns <= where.since_ns:
        return ["the range is empty, as its end is not after its start; a day alone means that day's start"]
    names = {name: value for name in NAME_FILTERS if (value := getattr(where, name)) != getattr(within, name)}
    attributes = [pair for pair in where.attributes if pair not in within.attributes]
    if not (names or attributes or where.scores) or _has_runs(source, where):
        return []
    # Not beyond the filter's times, which keep a large source from being read whole.
    around = replace(within, since_ns=where.since_ns, until_ns=where.until_ns)
    if not _has_runs(source, around):
        return _unknown_scores(source, where)
    no_run = "no run" if around == within else "no run in this time"
    messages = [
        f"{no_run} has the {name} {value!r}{_close_values(source, name, value, around)}"
        for name, value in names.items()
        if not _has_runs(source, replace(around, **{name: value}))
    ]
    for name, value in attributes:
        if _has_runs(source, replace(around, attributes=(*within.attributes, (name, value)))):
            continue
        known = source.attribute_names(around)
        if name not in known and (name in NAME_FILTERS or not source.values(name, around, limit=1)):
            messages.append(f"{no_run} has an attribute named {name!r}{hint(name, known)}")
        else:
            # To `values`, a name such as `agent` means the run's own field.
            close = "" if name in NAME_FILTERS else _close_values(source, name, value, around)
            messages.append(f"{no_run} has {value!r} as its attribute {name!r}{close}")
    return messages or _unknown_scores(source, where)


def _has_runs(source: Source, where: Filter) -> bool:
    return source.runs(where, limit=0).total > 0


def _close_values(source: Source, field: str, wanted: str, where: Filter) -> str:
    known = source.values(field, where, limit=_MAX_NAMES_COMPARED)
    if len(known) == _MAX_NAMES_COMPARED:  # then also the rarer ones that share a half with it
        for half in (wanted[: len(wanted) // 2], wanted[len(wanted) // 2 :]):
            known += source.values(field, where, search=half, limit=_MAX_NAMES_COMPARED)
    return hint(wanted, known)


def hint(wanted: str, known: Iterable[str]) -> str:
    """The end of a message: what is close to `wanted`, or else what there is."""
    names = {excerpt(name).lower(): excerpt(name) for name in known}
    close = get_close_matches(wanted.lower(), names, _MAX_CLOSE_NAMES)
    close += [name for name in names if wanted.lower() in name and name not in close]
    if close:
        return f"; did you mean {' or '.join(repr(names[name]) for name in close[:_MAX_CLOSE_NAMES])}?"
    listed = [
        *map(repr, list(names.values())[:_MAX_NAMES_LISTED]),
        *["..."] * (len(names) > _MAX_NAMES_LISTED),
    ]
    return f"; they have {', '.join(listed)}" if listed else ""


def _unknown_scores(source: Source, where: Filter) -> list[str]:
    known = [one.name for one in source.score_totals(replace(where, scores=()))] if where.scores else []
    others = f"; they have {', '.join(known[:_MAX_NAMES_LISTED])}" if known else ""
    missing = dict.fromkeys(test.name for test in where.scores if test.name not in known)
    return [f"none of these runs has a score named {name!r}{others}" for name in missing]


def _parse_score_test(text: str) -> ScoreTest:
    if match := _SCORE_TEST.fullmatch(text.strip()):
        name, operator, given = match[1], cast(ScoreOperator, match[2].replace("==", "=")), match[3]
        digits = {"true": "1", "false": "0"}.get(given.lower(), given)
        if _NUMBER.fullmatch(digits):
            return ScoreTest(name, operator, float(digits))
        if operator in ("=", "!="):
            return ScoreTest(name, operator, given)
    raise UserError(f"{text!r} is not a test of a score: write it like correct<1, helpful>=0.8 or tone=rude")
