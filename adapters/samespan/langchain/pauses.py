"""Keeps a graph's pause with its checkpoint, so that whoever resumes it can link back.

It is one pending write of a task that does not exist. LangGraph passes over such writes, so the state,
the history and the checkpoint's metadata are as they would be without it.
"""

import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from samespan.langchain import loops
from samespan.langchain.objects import is_a
from samespan_core.base.guard import warn_once
from samespan_core.context.pauses import Pause, PauseStore

_CHANNEL = "__samespan_pause__"


def keep(store: PauseStore, loop: Any, pause: Pause) -> None:
    """Call this before the loop is left: it then waits for the write, as it does for its own."""
    if not loop.checkpointer:
        return
    # `update_state` makes a new checkpoint, without the writes of the one before.
    store.keep(loop.checkpoint["id"], pause)
    for call in loops.unanswered_calls(loop):
        store.keep((loop.checkpoint["id"], call["id"]), pause)
    place = {
        **loop.checkpoint_config["configurable"],
        "checkpoint_ns": loop.config["configurable"].get("checkpoint_ns", ""),
        "checkpoint_id": loop.checkpoint["id"],
    }
    config = {**loop.checkpoint_config, "configurable": place}
    write = _write_async if is_a(loop, "AsyncPregelLoop") else _write
    loop.submit(write, loop.checkpointer, config, [(_CHANNEL, pause.dump())], str(uuid.uuid4()))


def find(store: PauseStore, loop: Any) -> Pause | None:
    """The latest pause at the checkpoint that the loop has loaded."""
    saved = [value for _, channel, value in loop.checkpoint_pending_writes if channel == _CHANNEL]
    return store.take(loop.checkpoint["id"], _updated_checkpoint(loop), saved=saved)


def supplied_results(store: PauseStore, loop: Any) -> Iterator[tuple[Mapping[str, Any], Any]]:
    """The calls that waited at the pause and that the program answered itself, with `update_state`."""
    if (paused_at := _updated_checkpoint(loop)) is not None:
        reply, results = loops.last_exchange(loops.history(loop))
        for call in reply.tool_calls if reply else ():
            if call["id"] in results and store.take((paused_at, call["id"])):
                yield call, results[call["id"]]


def _updated_checkpoint(loop: Any) -> Any:
    """The id of the checkpoint from which `update_state` made the loop's own, if it did."""
    if loop.checkpoint_metadata.get("source") != "update" or not loop.prev_checkpoint_config:
        return None
    return loop.prev_checkpoint_config["configurable"].get("checkpoint_id")


def _write(checkpointer: Any, *write: Any) -> None:
    try:
        checkpointer.put_writes(*write)
    except Exception as failure:
        _warn(failure)


async def _write_async(checkpointer: Any, *write: Any) -> None:
    try:
        await checkpointer.aput_writes(*write)
    except Exception as failure:
        _warn(failure)


def _warn(failure: Exception) -> None:
    message = "The checkpointer did not store a pause (%s), so another process cannot link to it."
    warn_once(_CHANNEL, message, type(failure).__name__)
