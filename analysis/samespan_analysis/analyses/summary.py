"""The figures of `samespan summary`, as plain values."""

from dataclasses import dataclass

from samespan_analysis.model.source import EVERYTHING, Figures, Filter, Grouping, Source


@dataclass(frozen=True)
class Summary:
    overall: Figures
    agents: list[Figures]
    models: list[Figures]
    sessions: list[Figures]
    tools: list[Figures]
    cut_short: list[Grouping]
    """The lists that had more entries than were asked for."""


def summarize(source: Source, where: Filter = EVERYTHING, *, top: int = 20) -> Summary:
    groupings: list[Grouping] = ["agent", "model", "session", "tool"]
    found = {by: source.totals_by(by, where, limit=top + 1) for by in groupings}
    return Summary(
        overall=source.totals(where),
        agents=found["agent"][:top],
        models=found["model"][:top],
        sessions=found["session"][:top],
        tools=found["tool"][:top],
        cut_short=[by for by in groupings if len(found[by]) > top],
    )
