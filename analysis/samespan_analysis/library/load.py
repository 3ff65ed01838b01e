"""`samespan.load`. What needs the `analysis` extra is imported late, so that its absence can be explained."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from samespan_analysis.analyses.filters import near_misses, parse_attributes, parse_score_tests, parse_status
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.times import parse_range
from samespan_analysis.library.rows import (
    RunRow,
    ScoreRow,
    Traces,
    run_row,
    score_rows,
    span_rows,
    stray_score_row,
)
from samespan_analysis.model.source import EVERYTHING, NAME_FILTERS, Filter, Source

Location = str | os.PathLike[str]


def load(
    source: Location | Iterable[Location] = "traces",
    *,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    service: str | None = None,
    session: str | None = None,
    user: str | None = None,
    agent: str | None = None,
    framework: str | None = None,
    status: str | None = None,
    score: str | Sequence[str] = (),
    attribute: str | Sequence[str] | Mapping[str, object] = (),
    search: str | None = None,
    prices: Location | None = None,
    identity: Location | Iterable[Location] = (),
    attributes: str | Sequence[str] = ("candidate", "task"),
) -> Traces:
    """The runs, spans and scores of trace files, folders or a `clickhouse://` address.

    Each is a list of dicts that `pandas.DataFrame` takes, whose keys are attributes too. The filters,
    `prices` and `identity` are those of the `samespan` command. `attributes` names the span attributes that
    become keys of a run. Raises `ValueError` for a source or an argument that cannot be used.
    """
    if not all(map(find_spec, ("duckdb", "filelock", "genai_prices", "msgspec", "platformdirs", "pyrage"))):
        raise ImportError("samespan.load() needs an extra: pip install 'samespan[analysis]'")
    from samespan_analysis.ingest.formats.decryption import Identities
    from samespan_analysis.store.opening import open_source

    locations = [os.path.expanduser(location) for location in _texts("source", source)]
    if not locations:
        raise ValueError("samespan.load() was given no source")
    prices = prices or os.environ.get("SAMESPAN_PRICES")
    messages: list[str] = []
    try:
        since_ns, until_ns = parse_range(_text(since), _text(until))
        tests = parse_score_tests(_texts("score", score))
        # `session()` takes a number or a UUID too.
        names = map(_text, (service, session, agent, framework, user))
        chosen: dict[str, Any] = dict(zip(NAME_FILTERS, names, strict=True))
        chosen |= {"attributes": _pairs(attribute), "text": (_text(search) or "").strip() or None}
        where = Filter(since_ns, until_ns, status=parse_status(status), scores=tests, **chosen)
        price_file = Path(prices).expanduser() if prices else None
        keys = Identities(_texts("identity", identity or ()))
        opened = open_source(locations, prices=price_file, identities=keys, warn=messages.append, where=where)
        with closing(opened):
            messages += (opened.unused_prices(where) if prices else []) + near_misses(opened, where)
            traces = _read(opened, where, _texts("attributes", attributes))
    except UserError as error:
        raise ValueError(str(error)) from None
    for message in messages:
        warnings.warn(f"samespan: {message}", stacklevel=2)
    return traces


def _read(source: Source, where: Filter, attributes: Sequence[str]) -> Traces:
    runs: list[RunRow] = []
    scores: list[ScoreRow] = []
    for trace in source.traces(where):
        runs.append(run_row(trace, attributes))
        scores += score_rows(trace)
    scores += [stray_score_row(score) for score in source.scores(where) if score.run_id is None]
    names = sorted({name for run in runs for name in run.scores})
    for run in runs:
        run.update({f"score.{name}": run.scores.get(name) for name in names})
    spans = [span for run in runs for span in run.spans]
    if where == EVERYTHING:
        spans += [span for trace in source.outside_runs() for span in span_rows(trace)]
    return Traces(runs, spans, scores, source.damaged())


def _text(given: object) -> str | None:
    return None if given is None else str(given)


def _pairs(given: Any) -> tuple[tuple[str, str], ...]:
    """Attributes as a mapping, or as the command takes them."""
    if not isinstance(given, Mapping):
        return parse_attributes(_texts("attribute", given))
    from samespan_analysis.ingest.conventions.values import as_text

    # Numbers, `True` and lists are spelled as they are stored.
    spelled = {
        name: as_text(one) if isinstance(one, int | float | list | tuple) else one
        for name, one in given.items()
    }
    return tuple((str(name), str(value)) for name, value in spelled.items())


def _texts(argument: str, given: Any) -> list[str]:
    """An argument that is one text or path, several, or None."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    members = [] if given is None else list(given) if is_several else [given]
    if not all(isinstance(member, str | os.PathLike) for member in members):
        raise ValueError(f"{argument} must be text or a list of texts, not {given!r:.80}")
    return list(map(os.fspath, members))
