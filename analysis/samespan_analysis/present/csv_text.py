"""Rows as CSV, in which a trace's text is never a formula and what is unknown is empty."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal

from samespan_analysis.base.text import plain

# Spreadsheets pass over leading spaces, and some read the full-width signs as the usual ones.
_FORMULA = re.compile(r"\s*[-+=@－＋＝＠]")


def csv_lines(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """The heading, and then each row as it is read."""
    yield _line(columns)
    yield from map(_line, rows)


def _line(values: Iterable[object]) -> str:
    # Readers skip an empty line, and would lose a row whose one value is unknown.
    return (",".join(map(_field, values)) or '""') + "\n"


def _field(value: object) -> str:
    """Text is always quoted, which the `csv` module cannot combine with a bare empty field before 3.12."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | Decimal):
        return f"{value:.15g}" if isinstance(value, float) else str(value)
    if isinstance(value, datetime) and value.tzinfo is None:  # as a query's times are
        value = value.replace(tzinfo=UTC)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = "\n".join(map(plain, re.split(r"\r?\n", str(value))))
    return '"' + "'" * bool(_FORMULA.match(text)) + text.replace('"', '""') + '"'
