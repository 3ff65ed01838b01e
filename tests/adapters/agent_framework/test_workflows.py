import json

import agent_framework as af
import pytest
from agent_framework import WorkflowBuilder, WorkflowContext, executor

import samespan
from tests.support import outline

from .props import calling, links_back, texts


@executor
async def count(text: str, context: WorkflowContext[int]) -> None:
    await context.send_message(len(text))


@executor
async def share(length: int, context: WorkflowContext[None, dict]) -> None:
    await context.yield_output({"each": 12 // length})


def pipeline(name="desk"):
    return (
        WorkflowBuilder(name=name, start_executor=count, output_from=[share]).add_edge(count, share).build()
    )


@pytest.fixture
def teams():
    samespan.configure(step_spans=True)
    return pytest.importorskip("agent_framework_orchestrations")


def steps(telemetry):
    return [span.attributes["samespan.step.name"] for span in telemetry.spans if span.name.startswith("step")]


async def test_executors_are_steps(traced):
    samespan.configure(step_spans=True)
    await pipeline(None).run("rain")
    assert traced.tree() == "invoke_workflow\n  step count\n  step share"
    run = traced.attributes("invoke_workflow")
    assert texts(run, "input") == ["rain"] and json.loads(*texts(run, "output")) == {"each": 3}


async def test_the_failed_step_of_a_sub_workflow(traced):
    inner = af.WorkflowExecutor(pipeline("field"), "outdoors", allow_direct_output=True)
    with pytest.raises(ZeroDivisionError):
        await WorkflowBuilder(name="desk", start_executor=inner, output_from=[inner]).build().run("")
    assert (
        traced.tree() == "invoke_workflow desk !ZeroDivisionError\n  invoke_workflow field !ZeroDivisionError"
    )
    assert [span.attributes["samespan.failed_step"] for span in traced.spans] == ["outdoors", "share"]
    assert [len(span.events) for span in traced.spans] == [0, 1]


@pytest.mark.parametrize("last", ["executor_failed", "failed"])
async def test_leaving_at_the_news_of_a_failure(traced, last):
    async for event in pipeline().run("", stream=True):
        if event.type == last:
            break
    await traced.settled()
    assert traced.tree() == "invoke_workflow desk !ZeroDivisionError"
    assert traced.attributes("invoke_workflow desk")["samespan.failed_step"] == "share"


async def test_a_workflow_that_never_converges(traced):
    @executor
    async def again(length: int, context: WorkflowContext[str]) -> None:
        await context.send_message("more")

    builder = WorkflowBuilder(3, "desk", start_executor=count).add_edge(count, again).add_edge(again, count)
    with pytest.raises(Exception, match="did not converge"):
        await builder.build().run("rain")
    assert traced.tree() == "invoke_workflow desk !WorkflowConvergenceException ~limit"


@pytest.mark.filterwarnings("ignore:.*is experimental")
async def test_a_functional_workflow_names_its_failed_step(traced):
    @af.step
    async def divide(length: int) -> int:
        return 12 // length

    @af.workflow
    async def desk(text: str) -> int:
        return await divide(len(text))

    with pytest.raises(ZeroDivisionError):
        await (desk.build() if hasattr(desk, "build") else desk).run("")
    assert traced.attributes("invoke_workflow desk")["samespan.failed_step"] == "divide"


async def test_a_workflow_used_as_an_agent(traced, agent):
    guide = agent("guide", "It will rain.")
    clerk = WorkflowBuilder(start_executor=guide, output_from=[guide]).build().as_agent("clerk")
    await clerk.run("hi", stream=True, session=af.AgentSession(session_id="talk")).get_final_response()
    assert traced.tree() == "invoke_agent clerk\n  invoke_workflow\n    invoke_agent guide\n      chat guide"
    assert {span.attributes["gen_ai.conversation.id"] for span in traced.spans} == {"talk"}
    assert [texts(traced.attributes(span), "output") for span in traced.spans] == [["It will rain."]] * 4


async def test_a_concurrent_team(traced, agent, teams):
    await (
        teams.ConcurrentBuilder(participants=[agent("scout", "Rain."), agent("writer", "Wet.")])
        .build()
        .run("hi")
    )
    assert traced.roots[0].name == "invoke_workflow" and sorted(steps(traced)) == ["scout", "writer"]
    assert not [span for span in traced.spans if "gen_ai.conversation.id" in span.attributes]


async def test_a_handoff_and_then_the_users_turn(traced, agent, teams):
    options = {"require_per_service_call_history_persistence": True}
    scout, writer = (
        agent("scout", calling("handoff_to_writer"), **options),
        agent("writer", "Wet.", **options),
    )
    desk = teams.HandoffBuilder(name="desk", participants=[scout, writer]).with_start_agent(scout).build()
    (request,) = (await desk.run("hi")).get_request_info_events()
    assert traced.tree() == outline("""
        invoke_workflow desk ~paused
          step scout
            invoke_agent scout
              chat scout
              execute_tool handoff_to_writer
          step writer ~paused
            invoke_agent writer
              chat writer
    """)
    handoff = traced.attributes("execute_tool handoff_to_writer")
    assert (handoff["gen_ai.transfer.mode"], handoff["gen_ai.transfer.target.name"]) == (
        "pass_control",
        "writer",
    )
    await desk.run(responses={request.request_id: [af.Message("user", ["And then?"])]})
    assert links_back(*reversed(traced.roots)) and len(traced.named("execute_tool handoff_to_writer")) == 1


@pytest.mark.parametrize(("condition", "outcome"), [(None, None), (lambda said: False, "limit")])
async def test_a_group_chat_runs_out_of_rounds(traced, agent, teams, condition, outcome):
    await (
        teams.GroupChatBuilder(
            participants=[agent("scout", "Rain."), agent("writer", "Wet.")],
            selection_func=lambda state: ("scout", "writer")[state.current_round % 2],
            termination_condition=condition,
            max_rounds=2,
        )
        .build()
        .run("hi")
    )
    assert steps(traced) == ["scout", "writer"]
    assert traced.attributes("invoke_workflow").get("samespan.outcome") == outcome


@pytest.mark.parametrize(("rounds", "outcome"), [(5, None), (1, "limit")])
async def test_a_magentic_team(traced, agent, teams, rounds, outcome):
    def ledger(is_done):
        found = {"is_request_satisfied": is_done, "is_in_loop": False, "is_progress_being_made": True}
        found |= {"next_speaker": "scout", "instruction_or_question": "Look."}
        return json.dumps({key: {"reason": "", "answer": answer} for key, answer in found.items()})

    lead = agent("lead", "Facts.", "Plan.", ledger(False), ledger(True), "Take an umbrella.")
    scout = agent("scout", "Rain.", description="Looks outside.")
    await (
        teams.MagenticBuilder(participants=[scout], manager_agent=lead, max_round_count=rounds)
        .build()
        .run("hi")
    )
    run = traced.attributes("invoke_workflow")
    assert steps(traced) == ["lead", "lead", "lead", "scout", "lead", "lead"][: 4 if outcome else None]
    assert run.get("samespan.outcome") == outcome
    assert outcome or texts(run, "output") == ["Take an umbrella."]
