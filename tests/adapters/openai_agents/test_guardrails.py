import asyncio
from contextlib import nullcontext

import agents
import pytest
from agents import GuardrailFunctionOutput as Verdict
from agents import ToolGuardrailFunctionOutput as ToolVerdict

from samespan.openai_agents.screen import Screen
from samespan_core.base.framework import CUSTOM
from samespan_core.base.messages import Message
from samespan_core.operations import AgentRun, ToolCall
from tests.support import outline

from .props import BOTH_WAYS, calling, said, tool, whole

SECRET = "the secret"


def after_the_model(server, verdict):
    """An input guardrail that is slower than the agent's model."""
    answered = asyncio.Event()

    class Hooks(agents.AgentHooks):
        async def on_llm_end(self, context, agent, response):
            answered.set()

    async def check(context, agent, given):
        await answered.wait()
        return verdict()

    return {"hooks": Hooks(), "input_guardrails": [agents.InputGuardrail(check)]}


def on_output(trips):
    return [agents.OutputGuardrail(lambda *_: Verdict(None, trips))]


@BOTH_WAYS
async def test_rejected_input_that_the_model_has_answered(traced, server, agent, run):
    guide = agent("guide", SECRET, **after_the_model(server, lambda: Verdict(None, True)))
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        await run(guide, SECRET)
    assert traced.tree() == "invoke_agent guide !InputGuardrailTripwireTriggered\n  chat guide"
    assert SECRET not in traced.exported_text()


async def give_way(steps):
    for _ in range(steps):
        await asyncio.sleep(0)


def once(event, trips):
    """An input guardrail that gives its verdict after an event, and all that follows from it at once."""

    async def check(*_):
        await event.wait()
        await give_way(200)
        return Verdict(None, trips)

    return [agents.InputGuardrail(check)]


@BOTH_WAYS
@pytest.mark.parametrize("trips", [True, False])
async def test_handoffs_that_end_before_the_verdict(traced, agent, run, trips):
    handed = asyncio.Event()

    class Hooks(agents.RunHooks):
        async def on_handoff(self, context, from_agent, to_agent):
            handed.set()

    reply = calling("transfer_to_writer", "transfer_to_editor", arguments=f'{{"why": "{SECRET}"}}')
    others = [agent("writer", "Rain."), agent("editor", "Sun.")]
    scout = agent("scout", reply, handoffs=others, input_guardrails=once(handed, trips))
    with pytest.raises(agents.InputGuardrailTripwireTriggered) if trips else nullcontext():
        await run(scout, "hi", hooks=Hooks())
    for name in ("writer", "editor"):
        arguments = traced.attributes(f"execute_tool transfer_to_{name}").get("gen_ai.tool.call.arguments")
        assert arguments == (None if trips else {"why": SECRET})


@pytest.mark.parametrize("trips", [True, False])
def test_a_turn_that_hands_off_before_the_verdict(traced, trips):
    screen, run = Screen(), AgentRun(CUSTOM, None, workflow=True)
    screen.input_checks = 1
    turn = AgentRun(CUSTOM, "scout", parent_context=run.context)
    call = ToolCall(CUSTOM, "transfer", parent_context=turn.context)
    turn.record_input([Message("user", SECRET)])
    screen.check(call)
    call.end()
    screen.end_turn(turn)
    if trips:
        run.withhold_content()
    screen.input_checked()
    assert traced.attributes("invoke_agent scout")["samespan.total.tool_calls"] == 1
    run.end()
    assert (SECRET in traced.exported_text()) is not trips


@BOTH_WAYS
async def test_an_agent_that_is_a_tool_is_at_work_at_the_verdict(traced, agent, run):
    started = asyncio.Event()

    class Hooks(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            started.set()

    async def after_the_verdict(context, agent):
        await give_way(400)

    expert = agent("expert", "Rain.", instructions=after_the_verdict).as_tool("expert", "Knows.")
    reply = calling("expert", arguments=f'{{"input": "{SECRET}"}}')
    guide = agent("guide", reply, tools=[expert], input_guardrails=once(started, True))
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        await run(guide, SECRET, hooks=Hooks())
    assert traced.named("invoke_agent expert") and SECRET not in traced.exported_text()


@BOTH_WAYS
async def test_an_input_guardrail_that_raises(traced, server, agent, run):
    with pytest.raises(ZeroDivisionError):
        await run(agent("guide", "Rain.", **after_the_model(server, lambda: 1 / 0)), SECRET)
    assert traced.tree() == "invoke_agent guide !ZeroDivisionError\n  chat guide"
    assert SECRET not in traced.exported_text()


@BOTH_WAYS
async def test_input_that_is_rejected_before_a_workflows_first_call(traced, agent, run):
    guardrail = agents.InputGuardrail(lambda *_: Verdict(None, True), run_in_parallel=False)
    scout = agent("scout", "Rain.", input_guardrails=[guardrail], handoffs=[agent("writer", "Sun.")])
    with pytest.raises(agents.InputGuardrailTripwireTriggered):
        await run(scout, SECRET)
    assert traced.tree() == outline("""
        invoke_workflow !InputGuardrailTripwireTriggered
          invoke_agent scout !InputGuardrailTripwireTriggered
    """)
    assert SECRET not in traced.exported_text()


@BOTH_WAYS
async def test_what_passes_is_kept(traced, server, agent, run):
    guards = after_the_model(server, lambda: Verdict(None, False))
    await run(agent("guide", "Rain.", output_guardrails=on_output(False), **guards), "hi")
    assert traced.tree() == "invoke_agent guide\n  chat guide"
    assert said(traced, "chat guide", "input") == ["hi"]
    assert said(traced, "chat guide") == said(traced, "invoke_agent guide") == ["Rain."]
    assert traced.attributes("invoke_agent guide")["samespan.total.model_calls"] == 1


@BOTH_WAYS
async def test_a_rejected_answer(traced, agent, run):
    config = agents.RunConfig(output_guardrails=on_output(True))
    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        await run(agent("guide", SECRET), "hi", run_config=config)
    assert traced.tree() == "invoke_agent guide !OutputGuardrailTripwireTriggered\n  chat guide"
    assert said(traced, "chat guide", "input") == ["hi"] and SECRET not in traced.exported_text()


async def secret() -> str:
    return SECRET


@BOTH_WAYS
async def test_a_rejected_answer_that_is_a_tools_result(traced, agent, run):
    options = {"tool_use_behavior": "stop_on_first_tool", "output_guardrails": on_output(True)}
    with pytest.raises(agents.OutputGuardrailTripwireTriggered):
        await run(agent("guide", calling("secret"), tools=[tool(secret)], **options), "hi")
    assert traced.tree().endswith("\n  execute_tool secret") and SECRET not in traced.exported_text()


@BOTH_WAYS
async def test_a_guardrails_agent_belongs_to_the_turn(traced, agent, run):
    async def check(context, agent, given):
        return Verdict(await whole(judge, "Is it fine?"), False)

    judge = agent("judge", "Fine.")
    writer = agent("writer", "Rain.", output_guardrails=[agents.OutputGuardrail(check)])
    first = [agents.InputGuardrail(check, run_in_parallel=False)]
    await run(agent("scout", calling("transfer_to_writer"), handoffs=[writer], input_guardrails=first), "hi")
    assert traced.tree() == outline("""
        invoke_workflow
          invoke_agent scout
            invoke_agent judge
              chat judge
            chat scout
            execute_tool transfer_to_writer
          invoke_agent writer
            chat writer
            invoke_agent judge
              chat judge
    """)
    assert traced.span("chat writer").end_time < traced.named("invoke_agent judge")[1].start_time


def guarded(agent, side, verdict):
    guardrail = getattr(agents, f"Tool{side.title()}Guardrail")(lambda data: verdict)
    return agent(
        "guide", calling("secret"), "No.", tools=[tool(secret, **{f"tool_{side}_guardrails": [guardrail]})]
    )


async def test_a_replaced_tool_result(traced, agent):
    await whole(guarded(agent, "output", ToolVerdict.reject_content("Withheld.")), "hi")
    assert traced.attributes("execute_tool secret")["gen_ai.tool.call.result"] == "Withheld."
    assert SECRET not in traced.exported_text()


@pytest.mark.parametrize(("side", "ending"), [("input", "~denied"), ("output", "!{error}")])
async def test_a_tool_guardrail_that_stops_the_run(traced, agent, side, ending):
    error = f"Tool{side.title()}GuardrailTripwireTriggered"
    with pytest.raises(getattr(agents, error)):
        await whole(guarded(agent, side, ToolVerdict.raise_exception()), "hi")
    tool_line = f"execute_tool secret {ending.format(error=error)}"
    assert traced.tree() == f"invoke_agent guide !{error}\n  chat guide\n  {tool_line}"
    assert SECRET not in traced.exported_text()
