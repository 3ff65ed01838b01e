"""A span in one shape, whichever tool wrote it.

Times are nanoseconds since the epoch, and lengths of time end in `_ns` or `_ms`. Ids are lower-case hex.
`None` means unknown, which is never the same as 0. Every string here is untrusted text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["workflow", "agent", "model", "embedding", "tool", "retrieval", "memory", "other"]


AGENT_KINDS = frozenset({"workflow", "agent"})
MODEL_KINDS = frozenset({"model", "embedding"})
TOOL_KINDS = frozenset({"tool", "retrieval", "memory"})

CACHE_LIFETIMES = ("5m", "30m", "1h", "12h")

STATUSES = ("ok", "error", "limit", "cancelled", "paused", "denied", "incomplete")
# Frameworks differ on whether reaching a limit raises, so a fair comparison counts it as a failure in all.
FAILED_STATUSES = ("error", "limit")


@dataclass(slots=True, frozen=True)
class Event:
    name: str
    time_ns: int
    attributes: dict[str, Any]


@dataclass(slots=True, frozen=True)
class Link:
    trace_id: str
    span_id: str
    attributes: dict[str, Any]


@dataclass(slots=True, eq=False)
class Span:
    """One operation. Spans compare and hash by identity.

    `attributes` has what the span was written with, and its content also under today's names, already parsed:
    `gen_ai.input.messages` and `gen_ai.output.messages` (lists of `{"role": str, "parts": [{"type": ...}]}`),
    `gen_ai.system_instructions`, `gen_ai.tool.definitions`, `gen_ai.retrieval.documents` (lists of dicts),
    `gen_ai.tool.call.arguments` (parsed if it is JSON), `gen_ai.tool.call.result` (as written),
    `gen_ai.retrieval.query.text` and `gen_ai.response.finish_reasons` (a list of strings).
    """

    trace_id: str
    span_id: str
    parent_id: str | None
    """As written. The parent may be missing, so ask `Trace.parent`."""
    name: str
    start_ns: int
    end_ns: int
    kind: Kind = "other"
    timed: bool = True
    """False if the start or the end was unset. Both are then the time that is known."""
    is_request: bool = False
    """Whether the OpenTelemetry kind is SERVER or CONSUMER."""
    remote_parent: bool = False
    """The writer says that the parent is in another process."""
    nested: bool = False
    """The writer says that this agent or workflow ran inside another operation."""
    chain: bool = False
    """Another tool's chain, which is a workflow if no operation is above it, and else a mere step."""
    trace_state: str = ""
    chance: float | None = None
    """The chance that sampling had of keeping it, above 0."""
    sampling_rate: float | None = None
    """If sampling kept it for an error, the rate at which it keeps others."""
    first_chunk_ns: int | None = None
    """From the start of a streamed model call to its first chunk."""
    error: bool = False
    """Whether the OpenTelemetry status is ERROR, or the writer says in its own way that it failed."""
    status_message: str | None = None
    """May quote content."""
    error_type: str | None = None
    outcome: str | None = None
    """`cancelled`, `paused`, `denied` or `limit`."""
    service: str | None = None
    framework: str | None = None
    session: str | None = None
    user: str | None = None
    agent: str | None = None
    """The nearest agent's name. It is filled in from the ancestors."""
    provider: str | None = None
    host: str | None = None
    """The server that was called, on a span that reports tokens; likewise the tier."""
    service_tier: str | None = None
    model: str | None = None
    """The model that was asked for or, failing that, the one that answered."""
    response_model: str | None = None
    response_id: str | None = None
    """The provider's id for a model call's reply."""
    tool: str | None = None
    tool_call_id: str | None = None
    input_tokens: int | None = None
    """As reported, cached ones included. Do not sum these: see `counts_tokens`."""
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_5m_tokens: int | None = None
    """A part of `cache_write_tokens`. There is one for each of `CACHE_LIFETIMES`."""
    cache_write_30m_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    cache_write_12h_tokens: int | None = None
    unpriceable: bool = False
    """The tokens are those of several models, or were cached for a lifetime that no price can name."""
    usage_not_requested: bool = False
    """A stream whose client did not ask for its usage."""
    failed_in_reply: bool = False
    """The provider began to answer and then reported a failure, so `error_type` is no HTTP status."""
    cost: float | None = None
    """US dollars for the reported tokens."""
    attributes: dict[str, Any] = field(default_factory=dict)
    resource: Mapping[str, Any] = field(default_factory=dict)
    scope: str = ""
    events: Sequence[Event] = ()
    links: Sequence[Link] = ()
    run_id: str = ""
    """This and all below are set by `split_into_runs`."""
    weight: float = 1.0
    """That of its run."""
    counts_call: bool = True
    """False if another span stands for the same model or tool call."""
    counts_tokens: bool = False
    """Whether this span's tokens and cost go into totals."""
    lacks_tokens: bool = False
    """A model call that may have been billed, whose tokens no span reports in full."""

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns

    @property
    def duration_ms(self) -> float | None:
        return (self.end_ns - self.start_ns) / 1e6 if self.timed else None

    @property
    def is_plumbing(self) -> bool:
        """Whether it is neither an operation nor a workflow's step, as an HTTP request's span is."""
        return self.kind == "other" and "samespan.step.name" not in self.attributes

    @property
    def failed_step(self) -> str | None:
        """The name of the step in which a workflow failed."""
        name = self.attributes.get("samespan.failed_step")
        return name if isinstance(name, str) else None

    @property
    def status(self) -> str:
        """One of `STATUSES`."""
        return self.outcome or ("error" if self.error else "ok")
