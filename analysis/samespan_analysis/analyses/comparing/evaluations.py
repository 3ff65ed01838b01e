"""Telling the tries of `samespan.evaluate()` from other runs, without a query of attributes."""

from collections.abc import Iterator
from dataclasses import replace

from samespan_analysis.analyses.comparing.tries import CANDIDATE, TASK
from samespan_analysis.model.source import EVERYTHING, Filter, Source

_WORKFLOW, _FRAMEWORK = "invoke_workflow ", "custom"
_MAX_WORKFLOWS = 100


def evaluated_candidates(source: Source, where: Filter = EVERYTHING) -> Iterator[tuple[str, str]]:
    """For each candidate, the name of its tries' runs and its own.

    A try is a workflow of no framework that has a task and is named after its candidate. One run of each
    such name is read, since a query of attributes would read every file again and cache its content.
    """
    names = source.names(replace(where, framework=where.framework or _FRAMEWORK), search=_WORKFLOW)
    for name in [name for name in names if name.startswith(_WORKFLOW)][:_MAX_WORKFLOWS]:
        candidate = name.removeprefix(_WORKFLOW)
        own = replace(where, framework=_FRAMEWORK, agent=candidate)
        for trace in source.traces(own, order="newest", limit=1):
            if trace.top.attributes.get(CANDIDATE) == candidate and TASK in trace.top.attributes:
                yield name, candidate


def is_evaluation(source: Source, where: Filter = EVERYTHING) -> bool:
    """Whether some of these runs are tries."""
    return any(evaluated_candidates(source, where))
