"""A hooked async context manager does what the bare one does, and its block keeps the program's context."""

import asyncio
import contextlib
import gc

import pytest
from opentelemetry import trace

from samespan_core.hooks import Hook, Instead, Reader
from samespan_core.operations import AgentRun
from tests.support.hooks import hooked


class Door:
    def __init__(self, fails_at=None, handles=()):
        self.fails_at, self.handles, self.spans = fails_at, handles, []

    def _pass(self, stage):
        self.spans.append(getattr(trace.get_current_span(), "name", None))
        if stage == self.fails_at:
            raise OSError(stage)

    @contextlib.asynccontextmanager
    async def open(self):
        self._pass("entry")
        with contextlib.suppress(*self.handles):
            yield "room"
        self._pass("exit")

    async def knock(self):
        return "who is there?"


class Visit(Reader):
    def start(self, call):
        self.told = call.instance.told = []
        return AgentRun(call.framework, "visit")

    def on_enter(self, value):
        self.told.append(("enter", value))

    def on_exit(self, error):
        self.told.append(("exit", error))

    def on_result(self, result):
        self.told.append(("result", result))


class CoveredVisit(Visit):
    covers_block = True


def visits(reader=Visit):
    return hooked(Hook(f"{__name__}:Door.open", reader, block=True))


@pytest.mark.parametrize(("reader", "in_block"), [(Visit, "outer"), (CoveredVisit, "invoke_agent visit")])
async def test_context(telemetry, reader, in_block):
    door = Door()
    with visits(reader), telemetry.tracer.start_as_current_span("outer") as outer:
        async with door.open() as value:
            assert (value, trace.get_current_span().name) == ("room", in_block)
        assert trace.get_current_span() is outer
    assert door.spans == ["invoke_agent visit"] * 2
    assert door.told == [("enter", "room"), ("exit", None), ("result", "room")]


@pytest.mark.parametrize("stage", ["entry", "block", "exit"])
@pytest.mark.parametrize("reader", [Visit, CoveredVisit])
async def test_errors(telemetry, stage, reader):
    with visits(reader), pytest.raises(OSError, match=stage):
        async with Door(stage).open():
            if stage == "block":
                raise OSError(stage)
    assert telemetry.attributes("invoke_agent visit")["error.type"] == "OSError"


async def test_error_that_the_manager_handles(telemetry):
    with visits():
        async with Door(handles=[KeyError]).open():
            raise KeyError
    assert "error.type" not in telemetry.attributes("invoke_agent visit")


async def test_left_in_another_task(telemetry):
    with visits():
        manager = Door().open()
        await manager.__aenter__()
        await asyncio.create_task(manager.__aexit__(None, None, None))
    assert "samespan.outcome" not in telemetry.attributes("invoke_agent visit")


async def test_never_entered_or_never_left(telemetry):
    with visits():
        Door().open()
        assert not telemetry.open_spans
        await Door().open().__aenter__()
        gc.collect()
    assert telemetry.attributes("invoke_agent visit")["samespan.outcome"] == "cancelled"


async def test_another_coroutine_instead(telemetry):
    with hooked(Hook(f"{__name__}:Door.knock", lambda call: Instead(asyncio.sleep(0, "nobody")))):
        assert await Door().knock() == "nobody"
