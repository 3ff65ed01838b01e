"""How long each model and tool usually takes."""

import random
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

from samespan_analysis.model.spans import AGENT_KINDS, Span
from samespan_analysis.model.steps import Steps, label
from samespan_analysis.model.traces import Trace

_MIN_CALLS = 6
_MIN_FACTOR = 3
_MAX_FACTOR = 20
_MIN_EXCESS_MS = 1000
_SAMPLE_SIZE = 500
_MAX_NAMES = 1000


@dataclass(frozen=True, slots=True)
class UsualLatency:
    calls: int
    median_ms: float
    fence_ms: float
    output_tokens: float | None

    def is_exceeded_by(self, call: Span) -> bool:
        # A longer answer takes longer to write.
        scale = max(1, (call.output_tokens or 0) / self.output_tokens) if self.output_tokens else 1
        return _ms(call) > max(self.fence_ms * scale, self.median_ms * scale + _MIN_EXCESS_MS)


@dataclass(slots=True)
class _Sample:
    seen: int = 0
    calls: list[tuple[float, int | None]] = field(default_factory=list)


class Baseline:
    """Built from any number of runs, in bounded memory."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        samples: dict[str, _Sample] = {}
        chance = random.Random(0)
        for trace in traces:
            for call in timed_calls(Steps(trace)):
                name = label(call)
                if name not in samples and len(samples) >= _MAX_NAMES:
                    continue
                sample = samples.setdefault(name, _Sample())
                sample.seen += 1
                if len(sample.calls) < _SAMPLE_SIZE:
                    sample.calls.append((_ms(call), call.output_tokens))
                elif (slot := chance.randrange(sample.seen)) < _SAMPLE_SIZE:
                    sample.calls[slot] = _ms(call), call.output_tokens
        self._usual = {name: _usual(one) for name, one in samples.items() if one.seen >= _MIN_CALLS}

    def usual(self, call: Span) -> UsualLatency | None:
        """`None` if too few such calls were seen."""
        return self._usual.get(label(call))


def timed_calls(steps: Steps) -> list[Span]:
    """The calls whose time is known and their own, and that ran to the end."""
    return [
        span
        for span in steps.all
        if span.kind not in AGENT_KINDS
        and span.timed
        and span.status == "ok"
        and not steps.under(span)
        and not span.attributes.get("samespan.cache.hit")
    ]


def _ms(call: Span) -> float:
    return call.duration_ns / 1e6


def _usual(sample: _Sample) -> UsualLatency:
    low, median, high = statistics.quantiles([max(ms, 0.001) for ms, _ in sample.calls], method="inclusive")
    tokens = [count for _, count in sample.calls if count]
    # Tukey's outer fence, on a logarithmic scale because latencies have a long tail.
    # It is capped, or the jitter of very quick calls would excuse any delay.
    fence = max(high * min((high / low) ** 3, _MAX_FACTOR), median * _MIN_FACTOR)
    return UsualLatency(sample.seen, median, fence, statistics.median(tokens) if tokens else None)
