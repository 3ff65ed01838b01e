"""Keeps what `PIIMiddleware` removes off every span of the run that its agent is part of.

A value that is removed from the input may turn up in an exception or in an enclosing workflow's output. So a
rule holds for all the content, whichever messages the middleware checks.
"""

import re
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from opentelemetry.context import Context

from samespan.langchain import loops
from samespan.langchain.objects import is_a
from samespan_core.base.guard import warn_once
from samespan_core.context.current import CURRENT, SUPPRESSED, restored
from samespan_core.operations import Operation

MAX_RULES = 64
_MAX_CACHED_TEXTS = 1024
_ESCAPE = re.compile(r"\\[nrt]")


class _Rule(NamedTuple):
    pii_type: str
    strategy: str
    detector: Callable[[str], Any]


class _Filter:
    """The one content filter of a run, with the rules of all its agents."""

    def __init__(self) -> None:
        self._rules: dict[object, _Rule] = {}
        self._cleaned: dict[str, str] = {}

    def add(self, middleware: Any) -> None:
        # To block is to raise. The span shows the text that was refused, less the value.
        strategy = "redact" if middleware.strategy == "block" else middleware.strategy
        key = middleware.pii_type, strategy, _identity(middleware.detector)
        if key not in self._rules and len(self._rules) <= MAX_RULES:
            self._rules[key], self._cleaned = _Rule(middleware.pii_type, strategy, middleware.detector), {}

    def __call__(self, operation: Operation, key: str) -> Callable[[str], str] | None:
        if len(self._rules) > MAX_RULES:
            warn_once(_Filter, "A run has over %d PIIMiddleware rules, so its content is dropped.", MAX_RULES)
            return None
        return str if key == "gen_ai.tool.definitions" else self._clean

    def _clean(self, text: str) -> str:
        # Each model call repeats the history, and the program's detector may be slow.
        cache = self._cleaned
        if (cleaned := cache.get(text)) is None:
            # A detector may call a model, whose span would come back here.
            with restored(Context({**CURRENT.get(), SUPPRESSED: True})):
                cleaned = _replace(text, list(self._rules.values()))
            if len(cache) >= _MAX_CACHED_TEXTS:
                cache.clear()
            cache[text] = cleaned
        return cleaned


def apply_rules(graph: Any, run: Operation) -> None:
    """Add the rules of a graph and of its subgraphs to the filter of the run."""
    filters = run.content_filters
    try:
        for middleware in _middleware(graph):
            if middleware.apply_to_input or middleware.apply_to_output or middleware.apply_to_tool_results:
                own = next((found for found in filters if type(found) is _Filter), None)
                if own is None:
                    filters.append(own := _Filter())
                own.add(middleware)
    except Exception:
        if _drop_all not in filters:
            filters.append(_drop_all)
        raise


def _drop_all(operation: Operation, key: str) -> None:
    """The filter of a run whose rules could not be read."""


def _middleware(graph: Any) -> Iterator[Any]:
    for node in getattr(graph, "nodes", {}).values():
        if is_a(middleware := loops.middleware_of(node), "PIIMiddleware"):
            yield middleware
        for subgraph in getattr(node, "subgraphs", ()):
            yield from _middleware(subgraph)


def _identity(value: Any, depth: int = 3) -> object:
    """A key that is equal for the detectors of an agent that is built anew for each turn."""
    if type(value) is FunctionType and depth:
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        held += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        return value.__code__, id(value.__globals__), *(_identity(member, depth - 1) for member in held)
    if type(value) is MethodType:
        return id(value.__func__), id(value.__self__)
    return value if type(value) in (str, re.Pattern) else id(value)


def _replace(text: str, rules: list[_Rule]) -> str:
    """Every detector sees the original, since one rule's mask could hide a value from the next."""
    # In a `repr`, as exceptions have it, an escaped line break would be taken for a letter of the value.
    views = {text, _ESCAPE.sub("  ", text)}
    found = {
        (match["start"], match["end"], match.get("type", rule.pii_type), rule.strategy)
        for rule in rules
        for view in views
        for match in rule.detector(view) or ()
        if match["start"] < match["end"]
    }
    apart: list[tuple[int, int, str, str]] = []
    for start, end, kind, strategy in sorted(found):
        if apart and start < apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1]), apart[-1][2], "redact"
        else:
            apart.append((start, end, kind, strategy))
    apply_strategy = sys.modules["langchain.agents.middleware.pii"].apply_strategy
    pieces: list[str] = []
    position = 0
    for start, end, kind, strategy in apart:
        match = {"type": kind, "value": text[start:end], "start": 0, "end": end - start}
        pieces += text[position:start], apply_strategy(match["value"], [match], strategy)
        position = end
    return "".join(pieces) + text[position:]
