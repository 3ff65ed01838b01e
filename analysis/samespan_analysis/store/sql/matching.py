"""The part of a filter that reads attributes and text.

It is slow and a page asks many questions with one filter, so each engine works it out once, into a table.
"""

from dataclasses import dataclass
from typing import Self

from samespan_analysis.ingest.conventions.readable import searchable
from samespan_analysis.model.source import Filter, NameSearch
from samespan_analysis.store.sql.attributes import Attribute, by_run
from samespan_analysis.store.sql.dialect import Dialect, Parameters
from samespan_analysis.store.sql.tables import RUN_LISTS

MATCHED = "matched_runs"
"""The table of the `run_id`s that `Matching.query` gives."""
LISTED = "listed_names"
"""The table of `Matching.listed_names`, with the columns `listed_name` and `is_found`."""
SINGLE_NAMES = ("name", "coalesce(error_type, '')", "coalesce(session, '')")
_SHORTEST_ID = 8
"""A shorter text, such as `503` or an order's number, is in many random ids by chance."""


@dataclass(frozen=True)
class Matching:
    attributes: tuple[tuple[str, str], ...]
    text: str
    names_only: NameSearch | None
    fixed_text: str

    @classmethod
    def of(cls, where: Filter) -> Self | None:
        text, fixed_text = (where.text or "").strip(), (where.fixed_text or "").strip()
        if not (text or fixed_text or where.attributes):
            return None
        return cls(where.attributes, text, where.names_only, fixed_text)

    @property
    def listed_names(self) -> list[tuple[str, bool]]:
        names = self.names_only or NameSearch()
        return [(name, False) for name in names.missed] + [(name, True) for name in names.found]

    def query(self, dialect: Dialect) -> tuple[str, Parameters]:
        tests = []
        parameters: dict[str, str] = {}
        for number, (name, value) in enumerate(self.attributes):
            role = f"attribute_{number}"
            parameters |= {role: name, f"{role}_is": value}
            values = Attribute(role, name, dialect).values()
            tests.append(f"run_id IN (SELECT its_run FROM ({values}) AS {role} WHERE its_value = ${role}_is)")
        for role, text, names in ("text", self.text, self.names_only), ("fixed_text", self.fixed_text, None):
            if not text:
                continue
            parameters[role] = text
            columns = ("run_id", "status") if len(text) >= _SHORTEST_ID else ("status",)
            found = [dialect.mentions.format(column, f"${role}") for column in columns]
            found.append(f"run_id IN ({_runs_by_name(role, names, dialect)})")
            if names is None:
                parameters[f"{role}_needle"] = searchable(text)
                spans = dialect.spans_with_text.replace("$needle", f"${role}_needle")
                found.append(dialect.mentions.format("coalesce(user, '')", f"${role}"))
                found.append(f"run_id IN (SELECT its_run FROM {by_run(spans)})")
            tests.append(f"({' OR '.join(found)})")
        return f"SELECT run_id FROM unpriced_runs WHERE {' AND '.join(tests)}", parameters


def _runs_by_name(role: str, names: NameSearch | None, dialect: Dialect) -> str:
    found = dialect.mentions.format("one_name", f"${role}")
    if names and (names.missed or names.found):
        listed = f"SELECT listed_name FROM {LISTED}"
        found = f"({found} AND one_name NOT IN ({listed})) OR one_name IN ({listed} WHERE is_found)"
    return f"SELECT run_id FROM {run_names('true', dialect)} WHERE {found}"


def run_names(chosen: str, dialect: Dialect) -> str:
    """A table with a row of `run_id` and `one_name` for each of the `chosen` runs' `Run.names`."""
    each = dialect.unnest.format(
        dialect.concat.format(", ".join([f"[{', '.join(SINGLE_NAMES)}]", *RUN_LISTS]))
    )
    return f"(SELECT run_id, {each} AS one_name FROM unpriced_runs WHERE {chosen}) AS names"
