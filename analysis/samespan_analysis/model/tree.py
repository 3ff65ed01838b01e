"""Spans as a tree."""

from collections.abc import Iterable, Iterator, Sequence

from samespan_analysis.model.spans import Span


class SpanTree:
    """Spans of one trace as a forest. Nothing here recurses, so depth is no concern.

    Of spans with the same id the first is kept. A span whose parent is missing is a root, and so is one span
    of each cycle.
    """

    def __init__(self, spans: Iterable[Span]) -> None:
        self._by_id: dict[str, Span] = {}
        for span in spans:
            self._by_id.setdefault(span.span_id, span)
        self.spans: list[Span] = sorted(self._by_id.values(), key=start_order)
        """By start time."""
        self.trace_id: str = self.spans[0].trace_id
        self.roots: list[Span] = []
        self.parents: dict[Span, Span] = {}
        self._children: dict[Span, list[Span]] = {}
        self.top_down: list[Span] = self._grow()
        """Every span after its parent."""

    def get(self, span_id: str) -> Span | None:
        return self._by_id.get(span_id)

    def parent(self, span: Span) -> Span | None:
        return self.parents.get(span)

    def children(self, span: Span) -> Sequence[Span]:
        """By start time."""
        return self._children.get(span, ())

    def ancestors(self, span: Span) -> Iterator[Span]:
        """Nearest first."""
        while span in self.parents:
            span = self.parents[span]
            yield span

    def walk(self, top: Span | None = None) -> Iterator[tuple[Span, int]]:
        """Each span with its depth, in the order of a printed tree: all of them, or `top` and those below."""
        stack = [(span, 0) for span in reversed(self.roots if top is None else [top])]
        while stack:
            span, depth = stack.pop()
            yield span, depth
            stack.extend((child, depth + 1) for child in reversed(self.children(span)))

    def steps(self, span: Span) -> list[Span]:
        """The nearest operations below `span`."""
        found, pending = [], list(self.children(span))
        for child in pending:
            if child.kind == "other":
                pending += self.children(child)
            else:
                found.append(child)
        return found

    def _grow(self) -> list[Span]:
        by_id, parents, children = self._by_id, self.parents, self._children
        for span in self.spans:
            parent = by_id.get(span.parent_id or "")
            if parent is None:
                self.roots.append(span)
            else:
                parents[span] = parent
                children.setdefault(parent, []).append(span)
        order = self._reach(self.roots)
        if len(order) < len(self.spans):
            reached = set(order)
            for span in self.spans:
                if span not in reached:
                    below = self._reach([self._cut_cycle_above(span)])
                    reached.update(below)
                    order += below
            self.roots.sort(key=start_order)
        return order

    def _reach(self, tops: list[Span]) -> list[Span]:
        order = list(tops)
        for span in order:
            if span in self._children:
                order += self._children[span]
        return order

    def _cut_cycle_above(self, span: Span) -> Span:
        passed = set()
        while span not in passed:
            passed.add(span)
            span = self.parents[span]
        self._children[self.parents.pop(span)].remove(span)
        self.roots.append(span)
        return span


def start_order(span: Span) -> tuple[int, int, str]:
    return span.start_ns, -span.end_ns, span.span_id
