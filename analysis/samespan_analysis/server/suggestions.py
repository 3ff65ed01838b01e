"""What a field of the page offers while it is typed in."""

from collections.abc import Iterable

from samespan_analysis.model.source import DAY, NAME_FILTERS, RUN_FIELDS, USER, Filter, Source

_MAX_SUGGESTIONS = 30
_OWN_PREFIXES = ("gen_ai.", "samespan.", "telemetry.")


def suggest(source: Source, where: Filter, field: str, typed: str) -> list[str]:
    """`field` is a filter's name, `group` for what totals go by, or `comparable` for what is compared by."""
    if field in NAME_FILTERS:
        return source.values(field, where, search=typed, limit=_MAX_SUGGESTIONS)
    if field == "score":
        scores = source.score_totals(where)
        tests = [f"{one.name}<1" for one in scores if one.mean is not None]
        return _holding(typed, tests + [f"{one.name}={label}" for one in scores for label in one.labels])
    name, equals, start = typed.partition("=")
    if field == "attribute" and equals:
        # To `values`, a name such as `agent` means the run's own field.
        if name in NAME_FILTERS:
            return []
        found = source.values(name, where, search=start, limit=_MAX_SUGGESTIONS)
        return [f"{name}={value}" for value in found]
    # The program's own attributes come first.
    names = sorted(source.attribute_names(where), key=lambda one: one.startswith(_OWN_PREFIXES))
    if field == "attribute":
        return _holding(typed, (f"{one}=" for one in names))
    return _holding(typed, [*((DAY, USER) if field == "group" else ()), *RUN_FIELDS, *names])


def _holding(typed: str, texts: Iterable[str]) -> list[str]:
    wanted = typed.strip().lower()
    return [text for text in dict.fromkeys(texts) if wanted in text.lower()][:_MAX_SUGGESTIONS]
