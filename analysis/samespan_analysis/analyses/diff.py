"""Lines two runs up step by step, and finds where they part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest

from samespan_analysis.base.text import excerpt, shared_start
from samespan_analysis.model.messages import ARGUMENTS, Part, canonical_text, finish_reasons
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS, Span
from samespan_analysis.model.steps import Steps, label
from samespan_analysis.model.traces import Trace

# difflib is quadratic or worse on a long loop of like steps, so it sees only this many at a time.
_WINDOW = 100
_SETTINGS = ("temperature", "top_p", "max_tokens", "seed")

_Two = tuple[Span | None, Span | None]


@dataclass(frozen=True, slots=True)
class Change:
    field: str
    a: str | None
    b: str | None


@dataclass(slots=True)
class Pair:
    """The same step in both runs, or a step that only one has."""

    a: Span | None
    b: Span | None
    depth: int
    changes: list[Change] = field(default_factory=list)

    @property
    def differs(self) -> bool:
        return self.a is None or self.b is None or bool(self.changes)


@dataclass(frozen=True)
class Difference:
    pairs: list[Pair]
    """In the order of a printed tree."""
    parting: Pair | None
    """The first difference in order of time: an agent's input comes before its steps, its answer after."""
    content_compared: bool


def difference(a: Trace, b: Trace) -> Difference:
    """Ids, times and token counts never make steps differ. Content does, where both runs have it."""
    left, right = Steps(a), Steps(b)
    if not (left.all and right.all):
        left, right = Steps(a, every_span=True), Steps(b, every_span=True)

    def below(x: Sequence[Span], y: Sequence[Span], depth: int) -> list[tuple[Pair, bool]]:
        aligned = _align(_in_steady_order(x), _in_steady_order(y))
        return [(Pair(*two, depth), True) for two in reversed(list(aligned))]

    pairs: list[Pair] = []
    parting = None
    stack = below(left.under(None), right.under(None), 0)
    while stack:
        pair, entering = stack.pop()
        if pair.a and pair.b:
            pair.changes += (_going_in if entering else _coming_out)(left, pair.a, right, pair.b)
        if parting is None and pair.differs:
            parting = pair
        if entering:
            pairs.append(pair)
            stack.append((pair, False))
            stack += below(
                left.under(pair.a) if pair.a else (), right.under(pair.b) if pair.b else (), pair.depth + 1
            )
    return Difference(pairs, parting, left.has_content() and right.has_content())


def _key(span: Span) -> str:
    return span.kind if span.kind in MODEL_KINDS else label(span)


def _in_steady_order(sequence: Sequence[Span]) -> list[Span]:
    """Steps that ran at once start in no fixed order, so they are sorted by name and arguments."""
    batches: list[list[Span]] = []
    busy_until = 0
    for span in sequence:
        if batches and span.start_ns < busy_until and span.kind == batches[-1][0].kind:
            batches[-1].append(span)
            busy_until = max(busy_until, span.end_ns)
        else:
            batches.append([span])
            busy_until = span.end_ns
    return [span for batch in batches for span in sorted(batch, key=_name_and_arguments)]


def _name_and_arguments(span: Span) -> tuple[str, str]:
    return label(span), canonical_text(span.attributes.get(ARGUMENTS))


def _align(a: list[Span], b: list[Span]) -> Iterator[_Two]:
    keys_a, keys_b = [_key(span) for span in a], [_key(span) for span in b]
    i = j = 0
    while i < len(a) and j < len(b):
        if keys_a[i] == keys_b[j]:
            yield a[i], b[j]
            i, j = i + 1, j + 1
            continue
        matcher = SequenceMatcher(None, keys_a[i : i + _WINDOW], keys_b[j : j + _WINDOW], autojunk=False)
        from_a, from_b = i, j
        for tag, _, to_a, _, to_b in matcher.get_opcodes():
            for x, y in zip_longest(a[i : from_a + to_a], b[j : from_b + to_b]):
                # An agent under another name may still take the same steps.
                if tag == "equal" or (x and y and x.kind in AGENT_KINDS and y.kind in AGENT_KINDS):
                    yield x, y
                else:
                    yield from (two for two in ((x, None), (None, y)) if two != (None, None))
            i, j = from_a + to_a, from_b + to_b
            if max(to_a, to_b) > _WINDOW // 2:
                break
    yield from ((span, None) for span in a[i:])
    yield from ((None, span) for span in b[j:])


def _going_in(left: Steps, a: Span, right: Steps, b: Span) -> Iterator[Change]:
    if label(a) != label(b):
        yield Change("name", label(a), label(b))
    for setting in _SETTINGS:
        x, y = (steps.attributes(s).get(f"gen_ai.request.{setting}") for steps, s in ((left, a), (right, b)))
        if x != y:
            yield Change(setting, *(None if value is None else excerpt(str(value)) for value in (x, y)))
    yield from _first_change("input", left.inputs(a), right.inputs(b))


def _coming_out(left: Steps, a: Span, right: Steps, b: Span) -> Iterator[Change]:
    if (a.status, a.error_type) != (b.status, b.error_type):
        yield Change(
            "status", *(f"{s.status} ({s.error_type})" if s.error_type else s.status for s in (a, b))
        )
    x, y = (", ".join(finish_reasons(steps.attributes(s))) for steps, s in ((left, a), (right, b)))
    if x and y and x != y and a.kind == "model":
        yield Change("finish_reason", x, y)
    yield from _first_change("output", left.outputs(a), right.outputs(b))


def _first_change(name: str, a: list[Part] | None, b: list[Part] | None) -> Iterator[Change]:
    if a is None or b is None:
        return
    for x, y in zip_longest(map(str, a), map(str, b)):
        if x != y:
            # Long texts are shown from just before the place where they differ.
            same = shared_start(x or "", y or "")
            skip = same - 20 if same > 40 else 0
            yield Change(name, *(text and "…"[:skip] + excerpt(text[skip:]) for text in (x, y)))
            return
