"""Filters as people type them, for the command, the dashboard and `samespan.load`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Filter, ScoreOperator, ScoreTest, Source
from samespan_analysis.model.spans import STATUSES

_SCORE_TEST = re.compile(r"([^<>=]+?)\s*(<=|>=|!=|==?|<|>)\s*([^<>=\s].*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_MAX_NAMES_LISTED = 10


def parse_status(text: str | None) -> str | None:
    if text not in (None, "failed", *STATUSES):
        raise UserError(f"a status is one of {', '.join(STATUSES)} and failed, not {text!r}")
    return text


def parse_score_tests(texts: Iterable[str]) -> tuple[ScoreTest, ...]:
    """Tests such as `correct<1`. `true` and `false` are 1 and 0, and any other word is a label."""
    return tuple(map(_parse_score_test, texts))


def unknown_scores(source: Source, where: Filter) -> list[str]:
    """A warning for each score that the filter tests and no run has, since it is likely a slip."""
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
