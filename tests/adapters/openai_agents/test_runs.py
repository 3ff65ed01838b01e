import asyncio
from concurrent.futures import ThreadPoolExecutor

import agents
import pytest

import samespan
from tests.support import Gate, Reply, outline

from .props import BOTH_WAYS, calling, said, tool, whole

DESK = agents.RunConfig(workflow_name="desk")


def test_run_sync_in_a_thread(traced, agent):
    def weather() -> str:
        with traced.tracer.start_as_current_span("query"):
            return "rain"

    def ask():
        with samespan.session("talk"):
            result = agents.Runner.run_sync(
                agent("guide", calling("weather"), "Rain.", tools=[tool(weather)]), "hi"
            )
        asyncio.get_event_loop().close()
        return result.final_output

    with ThreadPoolExecutor() as pool:
        assert pool.submit(ask).result() == "Rain."
    assert (
        traced.tree() == "invoke_agent guide\n  chat guide\n  execute_tool weather\n    query\n  chat guide"
    )
    assert traced.attributes("execute_tool weather")["gen_ai.conversation.id"] == "talk"


@BOTH_WAYS
async def test_handoffs_there_and_back_are_steps(traced, agent, run):
    samespan.configure(step_spans=True)
    scout = agent("scout", calling("transfer_to_writer"), "Rain.")
    scout.handoffs = [agent("writer", calling("transfer_to_scout"), handoffs=[scout])]
    await run(scout, "hi", run_config=DESK)
    assert traced.tree() == outline("""
        invoke_workflow desk
          step scout
            invoke_agent scout
              chat scout
              execute_tool transfer_to_writer
          step writer
            invoke_agent writer
              chat writer
              execute_tool transfer_to_scout
          step scout
            invoke_agent scout
              chat scout
    """)
    assert [said(traced, turn) for turn in traced.named("invoke_agent scout")] == [[], ["Rain."]]
    assert said(traced, "invoke_workflow desk", "input") == ["hi"]
    assert said(traced, "invoke_workflow desk") == ["Rain."]


@BOTH_WAYS
async def test_the_agent_that_fails_after_a_handoff_is_named(traced, agent, run):
    scout = agent("scout", calling("transfer_to_writer"), handoffs=[agent("writer", Reply(status=500))])
    with pytest.raises(Exception, match="scripted model failed"):
        await run(scout, "hi")
    assert traced.tree() == outline("""
        invoke_workflow !500
          invoke_agent scout
            chat scout
            execute_tool transfer_to_writer
          invoke_agent writer !500
            chat writer !500
    """)
    assert traced.attributes("invoke_workflow")["samespan.failed_step"] == "writer"


async def test_only_the_first_of_two_handoffs_takes_effect(traced, agent):
    others = [agent("writer", "Rain."), agent("editor", "Sun.")]
    await whole(agent("scout", calling("transfer_to_writer", "transfer_to_editor"), handoffs=others), "hi")
    assert (
        "transfer_to_writer\n    execute_tool transfer_to_editor ~denied\n  invoke_agent writer"
        in traced.tree()
    )
    assert "gen_ai.transfer.mode" not in traced.attributes("execute_tool transfer_to_editor")


async def test_a_handoff_that_is_added_during_the_run(traced, agent):
    async def weather() -> str:
        scout.handoffs.append(agent("writer", "Rain."))
        return "ask the writer"

    scout = agent("scout", calling("weather"), calling("transfer_to_writer"), tools=[tool(weather)])
    await whole(scout, "hi")
    assert traced.tree().endswith("  execute_tool transfer_to_writer\n  invoke_agent writer\n    chat writer")


@BOTH_WAYS
async def test_the_turn_limit_raises(traced, agent, run):
    with pytest.raises(agents.MaxTurnsExceeded):
        await run(agent("guide", calling("weather"), tools=[tool()]), "hi", max_turns=1)
    assert (
        traced.tree() == "invoke_agent guide !MaxTurnsExceeded ~limit\n  chat guide\n  execute_tool weather"
    )


@BOTH_WAYS
async def test_a_handler_answers_at_the_limit_of_a_workflow(traced, agent, run):
    scout = agent("scout", calling("transfer_to_writer"), handoffs=[agent("writer", "Rain.")])
    await run(scout, "hi", max_turns=1, error_handlers={"max_turns": lambda _: "No idea."})
    assert traced.tree().startswith("invoke_workflow ~limit\n  invoke_agent scout\n")
    assert said(traced, "invoke_workflow") == ["No idea."]


@BOTH_WAYS
async def test_conversation_ids(traced, agent, run):
    guide, group = (
        agent("guide", "Rain.", kind=agents.OpenAIResponsesModel),
        agents.RunConfig(group_id="group"),
    )
    await run(guide, "hi", session=agents.SQLiteSession("kept"), run_config=group)
    await run(guide, "hi", conversation_id="conv_1", run_config=group)
    await run(guide, "hi", run_config=group)
    await run(guide, "hi")
    found = [span.attributes.get("gen_ai.conversation.id") for span in traced.named("chat guide")]
    assert found == ["kept", "conv_1", "group", None]


@BOTH_WAYS
async def test_history_is_not_the_turns_input(traced, agent, run):
    guide, session = agent("guide", "Rain."), agents.SQLiteSession("kept")
    first = await run(guide, "today?", session=session)
    await run(guide, "tomorrow?", session=session)
    await run(guide, [*first.to_input_list(), {"role": "user", "content": "Sunday?"}])
    turns = traced.named("invoke_agent guide")
    assert [said(traced, turn, "input") for turn in turns] == [["today?"], ["tomorrow?"], ["Sunday?"]]


async def test_a_streamed_run_goes_on_with_no_reader(traced, agent):
    with samespan.session("talk"):
        result = agents.Runner.run_streamed(agent("guide", "Rain."), "hi")
    await result.run_loop_task
    assert traced.tree() == "invoke_agent guide\n  chat guide"
    assert traced.attributes("chat guide")["gen_ai.conversation.id"] == "talk"


async def test_a_streamed_run_that_is_stopped_after_its_turn(traced, agent):
    async def weather() -> str:
        result.cancel("after_turn")
        return "rain"

    result = agents.Runner.run_streamed(agent("guide", calling("weather"), tools=[tool(weather)]), "hi")
    async for _ in result.stream_events():
        pass
    assert traced.tree() == "invoke_agent guide ~cancelled\n  chat guide\n  execute_tool weather"


async def test_a_streamed_workflow_that_is_cancelled(traced, agent):
    writer = agent("writer", Reply("Rain.", gate=(gate := Gate())))
    result = agents.Runner.run_streamed(
        agent("scout", calling("transfer_to_writer"), handoffs=[writer]), "hi"
    )
    await gate.reached()
    result.cancel()
    await traced.settled()
    assert traced.tree() == outline("""
        invoke_workflow ~cancelled
          invoke_agent scout
            chat scout
            execute_tool transfer_to_writer
          invoke_agent writer ~cancelled
            chat writer ~cancelled
    """)
