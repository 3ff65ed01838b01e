"""The figures of `samespan summary`, as plain values."""

from dataclasses import dataclass

from samespan_analysis.model.source import EVERYTHING, Figures, Filter, Grouping, ScoreFigures, Source

_STREAM_OPTIONS = 'stream_options={"include_usage": True}'
# A plain client in a graph node or a tool has that framework's name, so it can be behind any of them.
_PLAIN_SETTING = {"openai SDK": _STREAM_OPTIONS}
_FRAMEWORK_SETTINGS: dict[str | None, dict[str, str]] = {
    "langchain": {"ChatOpenAI": "stream_usage=True"},
    "autogen": {"OpenAIChatCompletionClient": _STREAM_OPTIONS},
}


@dataclass(frozen=True)
class StreamsWithoutUsage:
    """One framework's streamed calls that did not ask for their usage."""

    framework: str | None
    calls: int
    settings: dict[str, str]
    """What asks for it, by client."""


@dataclass(frozen=True)
class Summary:
    overall: Figures
    agents: list[Figures]
    models: list[Figures]
    sessions: list[Figures]
    tools: list[Figures]
    cut_short: list[Grouping]
    """The lists that had more entries than were asked for."""
    streams_without_usage: list[StreamsWithoutUsage]
    scores: list[ScoreFigures]
    damaged: list[str]
    """What could not be read. The messages may quote a file."""


def summarize(source: Source, where: Filter = EVERYTHING, *, top: int = 20) -> Summary:
    groupings: list[Grouping] = ["agent", "model", "session", "tool"]
    found = {by: source.totals_by(by, where, limit=top + 1) for by in groupings}
    overall = source.totals(where)
    streams = source.streams_without_usage(where) if overall.totals.calls_without_tokens else {}
    return Summary(
        overall=overall,
        agents=found["agent"][:top],
        models=found["model"][:top],
        sessions=found["session"][:top],
        tools=found["tool"][:top],
        cut_short=[by for by in groupings if len(found[by]) > top],
        streams_without_usage=[
            StreamsWithoutUsage(framework, calls, _FRAMEWORK_SETTINGS.get(framework, {}) | _PLAIN_SETTING)
            for framework, calls in streams.items()
        ],
        scores=source.score_totals(where),
        damaged=source.damaged(),
    )
