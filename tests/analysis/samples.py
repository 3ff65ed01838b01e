"""Samples of runs, for tests of comparisons that need no store."""

from samespan_analysis.model.source import Sample

_USUAL = {
    "models": "gpt-4o",
    "status": "ok",
    "tool_ms": 0.0,
    "own_ms": 0.0,
    "model_calls": 1,
    "tool_calls": 0,
    "input_tokens": 10,
    "output_tokens": 5,
    "cost": 0.01,
    "run_id": "0" * 32,
    "session": None,
    "start_ns": 0,
    "weight": 1.0,
    "failed_tool_calls": 0,
    "first_token_ms": None,
    "scores": {},
}


def sample(group, ms, *, task=None, **fields):
    return Sample(group=group, pair=task, duration_ms=ms, model_ms=ms, **_USUAL | fields)


def runs(group, times, **fields):
    return [sample(group, ms, **fields) for ms in times]
