"""Reads the reply in progress from an agent's state, and keeps there what must outlive a pause."""

from collections.abc import Iterable, Sequence
from typing import Any

from samespan_core.context.pauses import Pause
from samespan_core.operations import Operation

_KEY = "samespan.pause"


def reply_blocks(agent: Any) -> Sequence[Any]:
    context = agent.state.context
    if context and context[-1].role == "assistant" and context[-1].name == agent.name:
        blocks: Sequence[Any] = context[-1].content
        return blocks
    return ()


def unfinished_calls(agent: Any) -> list[Any]:
    blocks = reply_blocks(agent)
    answered = {block.id for block in blocks if block.type == "tool_result"}
    return [block for block in blocks if block.type == "tool_call" and block.id not in answered]


def awaited_calls(agent: Any) -> list[Any]:
    """The calls that wait for a person, or for a result from elsewhere."""
    return [call for call in unfinished_calls(agent) if call.state in ("asking", "submitted")]


def structured_output(agent: Any) -> Any:
    """Of the latest reply. Older versions have none."""
    return getattr(getattr(agent.state, "reply_context", None), "structured_output", None)


def is_paused(agent: Any) -> bool:
    return _KEY in agent.state.middle_context and bool(awaited_calls(agent))


def keep_pause(agent: Any, runs: Iterable[Operation], calls: Iterable[Any]) -> None:
    """`runs` are the turn and then the workflows around it. A call keeps the time of its first pause."""
    pauses = [Pause.now(run.span.get_span_context()) for run in runs]
    if pauses[0].span.is_valid:
        sent = _saved(agent, "calls", dict)
        agent.state.middle_context[_KEY] = {
            "runs": [pause.dump() for pause in pauses],
            "calls": {c.id: sent.get(c.id) or pauses[0].dump() for c in calls if c.state == "submitted"},
        }


def paused_runs(agent: Any) -> list[Pause | None]:
    return [Pause.load(text) for text in _saved(agent, "runs", list)]


def time_sent(agent: Any, call_id: str) -> int | None:
    """When a call was handed out to be run elsewhere."""
    pause = Pause.load(_saved(agent, "calls", dict).get(call_id))
    return pause.time_ns if pause else None


def forget_pause(agent: Any) -> None:
    agent.state.middle_context.pop(_KEY, None)


def _saved(agent: Any, field: str, kind: type) -> Any:
    """Saved state comes from outside, and may hold anything."""
    saved = agent.state.middle_context.get(_KEY)
    value = saved.get(field) if isinstance(saved, dict) else None
    return value if isinstance(value, kind) else kind()
