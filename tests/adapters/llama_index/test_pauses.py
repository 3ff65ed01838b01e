import asyncio
import json

import pytest
from llama_index.core.agent.workflow import AgentWorkflow
from workflows import Context, Workflow, step
from workflows.context import PickleSerializer
from workflows.events import HumanResponseEvent, InputRequiredEvent, StartEvent, StopEvent

import samespan
from tests.support import Call, Reply, outline

from .props import calling, doing, refund, said, time_out, until_asked

YES = HumanResponseEvent(response="Paid.", city="Oslo")


class Form(Workflow):
    @step
    async def ask(self, ev: StartEvent) -> InputRequiredEvent:
        return InputRequiredEvent()

    @step
    async def thank(self, ev: HumanResponseEvent) -> StopEvent:
        return StopEvent(ev.response)


def _assert_linked(telemetry):
    links = [link.context.span_id for resumed in telemetry.roots for link in resumed.links]
    assert links and links == [paused.context.span_id for paused in telemetry.roots[:-1]]


async def _saved(handler):
    saved = json.loads(json.dumps(handler.ctx.to_dict(PickleSerializer())))
    await handler.cancel_run()
    return saved


async def _answer(handler):
    handler.ctx.send_event(YES)
    return await handler


async def _resume(flow, saved):
    return await _answer(flow.run(ctx=Context.from_dict(flow, saved, PickleSerializer())))


async def test_a_workflow_goes_on_in_place(traced):
    samespan.configure(step_spans=True)
    with samespan.session("talk"):
        handler = await until_asked(Form().run(form="A-1"))
    assert traced.tree() == "invoke_workflow Form ~paused\n  step ask"
    await _answer(handler)
    assert traced.tree().endswith("\ninvoke_workflow Form\n  step thank")
    _assert_linked(traced)
    assert {span.attributes["gen_ai.conversation.id"] for span in traced.spans} == {"talk"}
    assert [said(traced, traced.roots[1], key) for key in ("input", "output")] == [[], ["Paid."]]


async def test_a_workflow_goes_on_from_its_saved_context(traced):
    saved = await _saved(await until_asked(Form().run()))
    samespan.uninstrument()
    assert await _resume(Form(), saved) == "Paid."
    samespan.instrument_llama_index()
    assert await _resume(Form(), saved) == "Paid."
    assert traced.tree() == "invoke_workflow Form ~paused\ninvoke_workflow Form"
    _assert_linked(traced)


@pytest.mark.parametrize("damaged", ["text", [1, {}, None], ["00-zz", "nobody", None]])
async def test_a_damaged_pause_costs_only_the_link(traced, damaged):
    saved = await _saved(await until_asked(Form().run()))
    assert await _resume(Form(), saved | {"samespan_pause": damaged}) == "Paid."
    assert [len(root.links) for root in traced.roots] == [0, 0]


async def test_a_step_that_waits(traced):
    samespan.configure(step_spans=True)
    await _answer(await until_asked(doing(lambda ctx: refund(ctx, "Oslo")).run()))
    assert (
        traced.tree() == "invoke_workflow Job ~paused\n  step only ~paused\ninvoke_workflow Job\n  step only"
    )


async def test_a_team_goes_on_in_the_turn_that_paused(traced, agent):
    scout = agent("scout", calling("handoff", to_agent="clerk", reason="Money."))
    clerk = agent("clerk", calling("refund"), "Done.", tools=[refund])
    saved = await _saved(await until_asked(AgentWorkflow([scout, clerk], root_agent="scout").run("Pay.")))
    assert traced.tree().endswith(
        "  invoke_agent clerk ~paused\n    chat clerk\n    execute_tool refund ~paused"
    )
    assert list(traced.attributes("invoke_workflow")["samespan.pending_tools"]) == ["refund"]
    await _resume(AgentWorkflow([scout, clerk], root_agent="scout"), saved)
    # To learn what the answer must match, LlamaIndex first runs the tool up to its question again.
    tree = traced.tree().rpartition("invoke_workflow")[2].replace("    execute_tool refund ~paused\n", "")
    assert tree == "\n  invoke_agent clerk\n    execute_tool refund\n    chat clerk"
    _assert_linked(traced)


async def test_a_run_is_not_paused_while_another_tool_works(traced, agent):
    release = asyncio.Event()

    async def count() -> str:
        await release.wait()
        return "3"

    both = Reply(calls=[Call("refund", {"city": "Oslo"}), Call("count", {})])
    handler = await until_asked(agent("clerk", both, "Done.", tools=[refund, count]).run("Pay."))
    assert not traced.named("invoke_agent clerk")
    release.set()
    await traced.settled(seconds=20)
    await _answer(handler)
    assert traced.tree() == outline("""
        invoke_agent clerk ~paused
          chat clerk
          execute_tool refund ~paused
          execute_tool count
        invoke_agent clerk
          execute_tool refund
          chat clerk
    """)


@pytest.mark.parametrize("is_saved", [False, True])
async def test_a_timeout_during_a_pause(traced, is_saved):
    handler = await until_asked(Form().run())
    if is_saved:
        handler.ctx.to_dict()
    await time_out(handler)
    failure = "" if is_saved else "\ninvoke_workflow Form !WorkflowTimeoutError"
    assert traced.tree() == f"invoke_workflow Form ~paused{failure}"


async def test_a_run_that_is_not_paused_is_saved_as_it_would_be(traced):
    handler = await until_asked(Form().run())
    await _answer(handler)
    assert "samespan_pause" not in handler.ctx.to_dict()
