import asyncio

import pytest
from workflows import Workflow, step
from workflows.events import Event, StartEvent, StopEvent
from workflows.retry_policy import ConstantDelayRetryPolicy

import samespan
from tests.support import outline

from .props import doing, said


class Found(Event):
    text: str


class Report(StopEvent):
    text: str


class Desk(Workflow):
    def __init__(self, llm, failure=None):
        super().__init__()
        self.llm, self.failure = llm, failure

    @step
    def search(self, ev: StartEvent) -> Found:
        return Found(text=self.llm.complete(ev.city).text)

    @step
    async def write(self, ev: Found) -> Report:
        if self.failure:
            raise self.failure
        return Report(text=ev.text)


async def test_steps_blocking_or_not(traced, model):
    samespan.configure(step_spans=True)
    await Desk(model("m", "Wet.")).run(city="Oslo")
    assert traced.tree() == "invoke_workflow Desk\n  step search\n    chat m\n  step write"
    assert said(traced, "invoke_workflow Desk", "input") == ['{"city":"Oslo"}']
    assert said(traced, "invoke_workflow Desk") == ['{"text":"Wet."}']


@pytest.mark.parametrize("step_spans", [False, True])
async def test_the_step_that_fails(traced, model, step_spans):
    samespan.configure(step_spans=step_spans)
    with pytest.raises(KeyError):
        await Desk(model("m", "Wet."), KeyError("pen")).run(city="Oslo")
    assert traced.attributes("invoke_workflow Desk")["samespan.failed_step"] == "write"
    blamed = "step write" if step_spans else "invoke_workflow Desk"
    assert [span.name for span in traced.spans if span.events] == [blamed]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_a_step_that_is_tried_again_fails_no_run(traced):
    samespan.configure(step_spans=True)
    divisors = iter([0, 1])

    class Patient(Workflow):
        @step(retry_policy=ConstantDelayRetryPolicy(maximum_attempts=2, delay=0))
        async def divide(self, ev: StartEvent) -> StopEvent:
            return StopEvent(1 / next(divisors))

    await Patient().run()
    assert traced.tree() == "invoke_workflow Patient\n  step divide !ZeroDivisionError\n  step divide"
    assert "samespan.failed_step" not in traced.attributes("invoke_workflow Patient")


async def test_runs_at_once_inside_a_step(traced, model):
    samespan.configure(step_spans=True)
    desk = Desk(model("m", "Wet."))
    await doing(lambda _: asyncio.gather(desk.run(city="Oslo"), desk.run(city="Bergen"))).run()
    inner = "\n    invoke_workflow Desk\n      step search\n        chat m\n      step write"
    assert traced.tree() == outline("invoke_workflow Job\n  step only") + inner * 2
