"""The figures of `samespan summary`, as plain values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from samespan_analysis.analyses.filters import hint
from samespan_analysis.model.source import (
    DAY,
    EVERYTHING,
    RUN_FIELDS,
    USER,
    Figures,
    Filter,
    Group,
    Grouping,
    ScoreFigures,
    Source,
)

TOP = 20

_STREAM_OPTIONS = 'stream_options={"include_usage": True}'
# A plain client in a graph node or a tool has that framework's name, so it can be behind any of them.
_PLAIN_SETTING = {"openai SDK": _STREAM_OPTIONS}
_FRAMEWORK_SETTINGS: dict[str | None, dict[str, str]] = {
    "langchain": {"ChatOpenAI": "stream_usage=True"},
    "autogen": {"OpenAIChatCompletionClient": _STREAM_OPTIONS},
    "llama_index": {"OpenAI, OpenAILike": 'additional_kwargs={"stream_options": {"include_usage": True}}'},
    "openai_agents": {"OpenAIChatCompletionsModel": "ModelSettings(include_usage=True)"},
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
    by: Sequence[str] = ()
    """What `groups` go by. With any, the four lists are empty."""
    groups: Sequence[Group] = ()
    unknown_attributes: Sequence[str] = ()
    """A message for each of `by` that no run has."""


def parse_grouping(texts: Iterable[str]) -> list[str]:
    """Each text is a name, or several with commas between them."""
    return list(dict.fromkeys(filter(None, (name.strip() for text in texts for name in text.split(",")))))


def is_attribute(name: str) -> bool:
    return name not in (*RUN_FIELDS, USER, DAY)


def summarize(
    source: Source,
    where: Filter = EVERYTHING,
    *,
    top: int | None = TOP,
    by: Sequence[str] = (),
    zone: tzinfo | None = None,
) -> Summary:
    """With `top=None`, the lists are whole. Days are those of `zone`, or else local."""
    groupings: list[Grouping] = ["agent", "model", "session", "tool"]
    found = {one: [] if by else source.totals_by(one, where, limit=top and top + 1) for one in groupings}
    overall = source.totals(where)
    streams = source.streams_without_usage(where) if overall.totals.calls_without_tokens else {}
    groups = source.groups(by, where, zone=zone) if by else []
    unknown = [
        name
        for place, name in enumerate(by)
        if groups and is_attribute(name) and all(group.values[place] is None for group in groups)
    ]
    known = [*RUN_FIELDS, USER, DAY, *source.attribute_names(where)] if unknown else []
    return Summary(
        overall=overall,
        agents=found["agent"][:top],
        models=found["model"][:top],
        sessions=found["session"][:top],
        tools=found["tool"][:top],
        cut_short=[one for one in groupings if top and len(found[one]) > top],
        streams_without_usage=[
            StreamsWithoutUsage(framework, calls, _FRAMEWORK_SETTINGS.get(framework, {}) | _PLAIN_SETTING)
            for framework, calls in streams.items()
        ],
        scores=source.score_totals(where),
        damaged=source.damaged(),
        by=by,
        groups=groups,
        unknown_attributes=[f"no run has an attribute named {name!r}{hint(name, known)}" for name in unknown],
    )
