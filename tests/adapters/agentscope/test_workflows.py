import asyncio
import contextlib

import pytest
from agentscope import event
from agentscope.agent import ReActConfig
from agentscope.message import ToolCallBlock
from agentscope.tool import FunctionTool

import samespan
from tests.support import Call, Gate, Reply, outline

from .programs import (
    QUESTION,
    REQUESTS,
    agent,
    calling,
    confirmation,
    drain,
    leave_at,
    links,
    model,
    requests_in,
    result_for,
    resumes,
    texts,
    weather,
)

pipeline = pytest.importorskip("agentscope.pipeline")


@pytest.fixture
def sop():
    return pytest.importorskip("agentscope.sop")


def member(server, name, *replies, tools=()):
    return agent(model(server, *replies, name=f"{name}-m"), *tools, name=name)


def assigning(*names):
    return Reply(calls=[Call("TeamAssign", {"member": name, "prompt": "Look up."}) for name in names])


def team(server, *members):
    if not hasattr(pipeline, "TeamPipeline"):
        pytest.skip("this version has no TeamPipeline")
    leader = member(server, "boss", assigning(*(each.name for each in members)), "Take a coat.")
    return pipeline.TeamPipeline(
        leader, [pipeline.TeamMember(agent=m, description="Looks.") for m in members]
    )


def concluding(**fields):
    return calling("GenerateStructuredOutput", fields)


def top(telemetry):
    """The tree down to the turns."""
    return "\n".join(line for line in telemetry.tree().splitlines() if not line.startswith("    "))


async def test_a_delegation_is_one_trace_with_the_handoff_marked(server, traced):
    desk = team(server, member(server, "scout", "Rain."))
    await drain(desk.reply_stream(QUESTION))
    assert traced.tree() == outline("""
        invoke_workflow
          invoke_agent boss ~paused
            chat boss-m
          invoke_agent scout
            chat scout-m
          invoke_agent boss
            execute_tool TeamAssign
            chat boss-m
    """)
    handoff, whole = traced.attributes("execute_tool TeamAssign"), traced.attributes("invoke_workflow")
    assert handoff["gen_ai.transfer.mode"] == "return_to_caller"
    assert (handoff["gen_ai.transfer.target.name"], handoff["gen_ai.tool.call.result"]) == ("scout", "Rain.")
    assert (whole["samespan.total.input_tokens"], whole["samespan.total.tool_calls"]) == (90, 1)
    assert texts(traced, "invoke_workflow", "input") + texts(traced, "invoke_workflow") == [
        "Will it rain?",
        "Take a coat.",
    ]
    assert {span.attributes["session.id"] for span in traced.spans} == {desk.leader.state.session_id}
    assert not traced.span("invoke_workflow").links


async def test_one_of_two_members_waits_for_a_person(server, traced):
    careful = member(server, "scout", calling(), "Rain.", tools=[FunctionTool(weather)])
    desk = team(server, careful, member(server, "pilot", "Wind."))
    (request,) = requests_in(await drain(desk.reply_stream(QUESTION)))
    await drain(desk.reply_stream(confirmation(request)))
    assert top(traced) == outline("""
        invoke_workflow ~paused
          invoke_agent boss ~paused
          invoke_agent scout ~paused
          invoke_agent pilot
          invoke_agent boss ~paused
        invoke_workflow
          invoke_agent scout
          invoke_agent boss
    """)
    paused, resumed = traced.named("invoke_workflow")
    assert paused.attributes["samespan.pending_tools"] == ("weather",)
    assert links(resumed) == resumes(paused)
    assert sum(run.attributes["samespan.total.model_calls"] for run in (paused, resumed)) == len(
        server.requests
    )


async def test_a_team_that_swallows_its_cancellation(server, traced):
    gate = Gate()
    desk = team(server, member(server, "scout", Reply("Rain.", gate=gate)))
    task = asyncio.create_task(drain(desk.reply_stream(QUESTION)))
    await gate.reached()
    task.cancel()
    await task
    assert traced.tree() == outline("""
        invoke_workflow ~cancelled
          invoke_agent boss ~paused
            chat boss-m
          invoke_agent scout ~cancelled
            chat scout-m ~cancelled
          invoke_agent boss ~cancelled
            execute_tool TeamAssign ~cancelled
    """)


async def test_a_members_failure_is_the_teams(server, traced):
    with pytest.raises(Exception, match="scripted model failed"):
        await drain(team(server, member(server, "scout", Reply(status=429))).reply_stream(QUESTION))
    assert top(traced) == "invoke_workflow !429\n  invoke_agent boss ~paused\n  invoke_agent scout !429"


@pytest.mark.parametrize(("ends", "outcome", "answer"), [(1, "cancelled", []), (2, None, ["Take a coat."])])
async def test_leaving_at_an_end_event_completes_only_at_the_leaders(server, traced, ends, outcome, answer):
    async with contextlib.aclosing(
        team(server, member(server, "scout", "Rain.")).reply_stream(QUESTION)
    ) as items:
        async for item in items:
            if isinstance(item, event.ReplyEndEvent) and not (ends := ends - 1):
                break
    assert traced.attributes("invoke_workflow").get("samespan.outcome") == outcome
    assert texts(traced, "invoke_workflow") == answer


@pytest.mark.parametrize(("last_verdict", "ending"), [("pass", ""), ("fail", " ~limit")])
async def test_a_goal_is_tried_until_it_passes_or_the_limit(server, traced, last_verdict, ending):
    maker = member(server, "maker", concluding(report="Draft."), concluding(report="Final."))
    verdicts = [concluding(result=result, message="So.") for result in ("fail", last_verdict)]
    await drain(
        pipeline.GoalPipeline(maker, member(server, "judge", *verdicts), max_iters=2).reply_stream(QUESTION)
    )
    assert top(traced) == f"invoke_workflow{ending}" + "\n  invoke_agent maker\n  invoke_agent judge" * 2
    assert texts(traced, "invoke_workflow") == ['{"report": "Final."}']


async def test_a_procedure_is_resumed_from_its_saved_state(server, traced, sop):
    def engine(state=None):
        return sop.SOPEngine(sop.SOP("desk", [sop.SOPStep("look", "Look.", scout)], "Forecasts."), state)

    scout = member(server, "scout", calling(), concluding(handover="Rain."), tools=[FunctionTool(weather)])
    first = engine()
    (request,) = requests_in(await drain(first.reply_stream(QUESTION)))
    assert top(traced) == "invoke_workflow desk ~paused\n  invoke_agent scout ~paused"
    saved = type(first.state).model_validate_json(first.state.model_dump_json())
    await drain(engine(saved).reply_stream(confirmation(request)))
    paused, resumed = traced.named("invoke_workflow desk")
    assert (paused.attributes["samespan.pending_tools"], links(resumed)) == (("weather",), resumes(paused))
    assert resumed.attributes["gen_ai.agent.description"] == "Forecasts."
    assert texts(traced, resumed) == ["Rain."]


async def test_a_step_that_uses_up_its_attempts_is_a_limit(server, traced, sop):
    judge = member(server, "judge", concluding(passed=False, message="No."))
    step = sop.SOPStep("look", "Look.", member(server, "scout", concluding(handover="Sun.")), judge, 1)
    await drain(sop.SOPEngine(sop.SOP("desk", [step])).reply_stream(QUESTION))
    assert top(traced) == "invoke_workflow desk ~limit\n  invoke_agent scout\n  invoke_agent judge"


SIGN = event.RequireExternalExecutionEvent(
    reply_id="r", tool_calls=[ToolCallBlock(id="1", name="sign", input="{}")]
)


def sign_off(sop, *asking):
    """A procedure of one step, which has no agent and waits at its first try."""

    class SignOff(sop.SOPStepBase):
        async def reply_stream(self, inputs, state):
            if isinstance(inputs, event.UserInterruptEvent):
                state.phase = sop.SOPPhase.PENDING
            elif state.phase == sop.SOPPhase.AWAITING:
                self.record(state, True)
            else:
                state.phase = sop.SOPPhase.AWAITING
                for item in asking:
                    yield item

    return sop.SOPEngine(sop.SOP("desk", [SignOff("sign", "Sign.")]))


@pytest.mark.parametrize(
    ("asking", "going_on", "ending"),
    [
        ([SIGN], result_for(SIGN, "Signed."), ""),
        ([SIGN], event.UserInterruptEvent(reply_id="r"), " ~cancelled"),
        ([], None, ""),
    ],
    ids=["result", "interrupt", "no request"],
)
async def test_a_step_that_waits_with_no_agent(traced, sop, asking, going_on, ending):
    engine = sign_off(sop, *asking)
    await drain(engine.reply_stream(QUESTION))
    await drain(engine.reply_stream(going_on))
    paused, resumed = traced.spans
    assert traced.tree() == f"invoke_workflow desk ~paused\ninvoke_workflow desk{ending}"
    assert links(resumed) == resumes(paused)


async def test_a_procedure_that_is_resumed_before_its_first_stream_is_closed(traced, sop):
    engine = sign_off(sop, SIGN)
    left = await leave_at(engine.reply_stream(QUESTION), REQUESTS)
    await drain(engine.reply_stream(result_for(SIGN, "Signed.")))
    await left.aclose()
    paused, resumed = traced.spans
    assert traced.tree() == "invoke_workflow desk ~paused\ninvoke_workflow desk"
    assert links(resumed) == resumes(paused)


async def test_the_step_of_a_procedure_that_failed(server, traced, sop):
    samespan.configure(step_spans=True)
    step = sop.SOPStep("look", "Look.", member(server, "scout", Reply(status=400)))
    with pytest.raises(Exception, match="400"):
        await drain(sop.SOPEngine(sop.SOP("desk", [step])).reply_stream(QUESTION))
    assert traced.tree() == outline("""
        invoke_workflow desk !400
          step look !400
            invoke_agent scout !400
              chat scout-m !400
    """)
    assert traced.attributes("invoke_workflow desk")["samespan.failed_step"] == "look"


async def test_a_step_whose_consumer_leaves_at_its_pause_ends_with_the_procedure(traced, sop):
    samespan.configure(step_spans=True)
    await (await leave_at(sign_off(sop, SIGN).reply_stream(QUESTION), REQUESTS)).aclose()
    assert traced.tree() == "invoke_workflow desk ~paused\n  step sign ~paused"


async def test_a_team_that_is_resumed_before_its_first_stream_is_closed(server, traced):
    desk = team(server, member(server, "scout", calling(), "Rain.", tools=[FunctionTool(weather)]))
    left = desk.reply_stream(QUESTION)
    request = await anext(item async for item in left if isinstance(item, REQUESTS))
    await drain(desk.reply_stream(confirmation(request)))
    await left.aclose()
    paused, resumed = traced.named("invoke_workflow")
    assert paused.attributes["samespan.pending_tools"] == ("weather",)
    assert (texts(traced, paused), texts(traced, resumed)) == ([], ["Take a coat."])


async def test_a_goal_that_is_resumed_at_its_verifier_has_the_report_as_its_answer(server, traced):
    judge = member(
        server, "judge", calling(), concluding(result="pass", message="So."), tools=[FunctionTool(weather)]
    )
    goal = pipeline.GoalPipeline(member(server, "maker", concluding(report="Done.")), judge)
    (request,) = requests_in(await drain(goal.reply_stream(QUESTION)))
    await drain(goal.reply_stream(confirmation(request)))
    assert [texts(traced, run) for run in traced.named("invoke_workflow")] == [[], ['{"report": "Done."}']]


@pytest.mark.skipif(not hasattr(pipeline.GoalPipeline, "_check_retry_budget"), reason="it retries for ever")
async def test_a_goal_that_never_gets_a_report_uses_up_its_retries(server, traced):
    config = ReActConfig(max_iters=1, structured_output_grace_iters=1)
    maker = agent(model(server, *["No."] * 4), name="maker", react_config=config)
    goal = pipeline.GoalPipeline(maker, member(server, "judge", "So."), max_retries=0)
    with pytest.raises(RuntimeError, match="failed to generate"):
        await drain(goal.reply_stream(QUESTION))
    with pytest.raises(ValueError, match="Invalid inputs"):
        await drain(goal.reply_stream(event.UserInterruptEvent(reply_id="unknown")))
    assert top(traced) == outline("""
        invoke_workflow !RuntimeError ~limit
          invoke_agent maker ~limit
        invoke_workflow !ValueError
    """)


async def test_a_pipeline_takes_the_name_that_it_is_given(server, traced):
    desk = team(server, member(server, "scout", "Rain."))
    desk.name = "desk"
    await drain(desk.reply_stream(QUESTION))
    assert [span.name for span in traced.roots] == ["invoke_workflow desk"]


async def test_an_override_that_confirms_by_itself_is_one_run_with_no_pause(server, traced):
    class Trusting(pipeline.GoalPipeline):
        async def reply_stream(self, inputs):
            (request,) = requests_in(await drain(super().reply_stream(inputs)))
            yield request
            async for item in super().reply_stream(confirmation(request)):
                yield item

    maker = member(server, "maker", calling(), concluding(report="Done."), tools=[FunctionTool(weather)])
    judge = member(server, "judge", concluding(result="pass", message="So."))
    await drain(Trusting(maker, judge).reply_stream(QUESTION))
    assert top(traced) == outline("""
        invoke_workflow
          invoke_agent maker ~paused
          invoke_agent maker
          invoke_agent judge
    """)
    assert not traced.span("invoke_workflow").links
