"""The tools, workflows and readings that several test modules share."""

import contextlib

import pytest
from workflows import Context, Workflow, step
from workflows.errors import WorkflowTimeoutError
from workflows.events import HumanResponseEvent, InputRequiredEvent, StartEvent, StopEvent
from workflows.runtime.types.ticks import TickTimeout

from tests.support import Call, Reply


async def weather(city: str) -> str:
    """Tell the weather in a city."""
    return "Rain."


async def refund(ctx: Context, city: str) -> str:
    """Pay back, once a person agrees."""
    reply = await ctx.wait_for_event(
        HumanResponseEvent, InputRequiredEvent(), waiter_id=city, requirements={"city": city}
    )
    return reply.response


def calling(*names, **arguments):
    return Reply(calls=[Call(name, arguments or {"city": "Oslo"}) for name in names])


def doing(work, **options):
    """A workflow named `Job` with one step, `only`, which awaits `work(ctx)`."""

    class Job(Workflow):
        @step
        async def only(self, ctx: Context, ev: StartEvent) -> StopEvent:
            return StopEvent(await work(ctx))

    return Job(**options)


async def until_asked(handler):
    async with contextlib.aclosing(handler.stream_events()) as events:
        async for event in events:
            if isinstance(event, InputRequiredEvent):
                return handler
    raise AssertionError("the run asked nothing")


async def time_out(handler):
    """Give a run the tick that its timer would, so that no test depends on a clock."""
    await handler._external_adapter.send_event(TickTimeout(timeout=0))
    with pytest.raises(WorkflowTimeoutError):
        await handler


def said(telemetry, span, key="output"):
    """The texts of a span's messages."""
    messages = telemetry.attributes(span).get(f"gen_ai.{key}.messages", ())
    return [part["content"] for message in messages for part in message["parts"]]
