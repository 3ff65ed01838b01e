"""Agents and workflows that wait for a person, and the links from the runs that resume them."""

import json

import agent_framework as af
import pytest
from agent_framework import AgentSession, Content, Message, WorkflowBuilder, WorkflowContext
from agent_framework.exceptions import UserInputRequiredException
from agent_framework.openai import OpenAIChatClient

import samespan
from tests.support import outline

from .props import calling, guarded, links_back, restart


class Review(af.Executor):
    @af.handler
    async def ask(self, draft: str | list[Message], context: WorkflowContext) -> None:
        await context.request_info("Send it?", bool)

    @af.response_handler
    async def decide(self, question: str, agrees: bool, context: WorkflowContext[None, str]) -> None:
        await context.yield_output("sent" if agrees else "kept")


def alone(executor, name="desk", **options):
    return WorkflowBuilder(name=name, start_executor=executor, output_from=[executor], **options).build()


def answers(result, answer=True):
    return {event.request_id: answer for event in result.get_request_info_events()}


async def checkpoint_in(storage):
    saved = await storage.list_checkpoints(workflow_name="desk")
    return next(point.checkpoint_id for point in saved if point.pending_request_info_events)


async def test_leaving_a_stream_at_the_request_is_a_pause(traced, agent):
    guide, session = agent("guide", calling(), "Rain.", tools=[guarded()]), AgentSession()
    async for update in guide.run("hi", stream=True, session=session):
        if update.user_input_requests:
            break
    await traced.settled()
    assert traced.tree() == "invoke_agent guide ~paused\n  chat guide"
    assert traced.attributes("invoke_agent guide")["samespan.pending_tools"] == ["weather"]


async def test_a_saved_session_carries_the_link(traced, agent):
    guide, session = agent("guide", calling(), "Rain.", tools=[guarded()]), AgentSession()
    (request,) = (await guide.run("hi", session=session)).user_input_requests
    saved = json.dumps(session.to_dict())
    restart()
    session = AgentSession.from_dict(json.loads(saved))
    await guide.run(
        request.to_function_approval_response(True), stream=True, session=session
    ).get_final_response()
    paused, resumed = traced.named("invoke_agent guide")
    assert links_back(resumed, paused) and "samespan_pause" not in session.to_dict()
    samespan.uninstrument()
    assert AgentSession.from_dict(json.loads(saved)).session_id == session.session_id


async def test_a_result_from_outside_where_the_service_keeps_the_history(traced, model):
    outside = af.FunctionTool(name="weather", description="Tell the weather.")
    client = model("m", calling(), "Rain.", kind=OpenAIChatClient)
    guide, session = af.Agent(client, tools=[outside]), AgentSession()
    (request,) = (await guide.run("hi", session=session)).user_input_requests
    await guide.run(
        Message("tool", [Content.from_function_result(request.call_id, result="wet")]), session=session
    )
    assert traced.attributes("execute_tool weather")["gen_ai.tool.call.result"] == "wet"


async def test_a_tool_that_asks_for_consent(traced, agent):
    async def weather() -> str:
        raise UserInputRequiredException([Content.from_oauth_consent_request("https://example.org/allow")])

    await agent("guide", calling(), tools=[weather]).run("hi")
    assert traced.tree() == "invoke_agent guide ~paused\n  chat guide\n  execute_tool weather ~paused"


async def test_a_request_for_information(traced):
    samespan.configure(step_spans=True)
    desk = alone(Review("review"))
    await desk.run(responses=answers(await desk.run("draft")))
    assert traced.tree() == outline("""
        invoke_workflow desk ~paused
          step review ~paused
        invoke_workflow desk
          step review
    """)
    assert links_back(*reversed(traced.roots))


async def test_leaving_a_workflow_at_its_request_is_a_pause(traced):
    async for event in alone(Review("review")).run("draft", stream=True):
        if event.type == "request_info":
            break
    await traced.settled()
    assert traced.tree() == "invoke_workflow desk ~paused"


async def test_a_checkpoint_carries_the_links_of_a_workflow_and_its_agent(traced, agent, tmp_path):
    guide = agent("guide", calling(), "Rain.", tools=[guarded()])
    result = await alone(guide, checkpoint_storage=af.FileCheckpointStorage(tmp_path)).run("hi")
    (event,) = result.get_request_info_events()
    restart()
    storage, approval = af.FileCheckpointStorage(tmp_path), event.data.to_function_approval_response(True)
    fresh = alone(guide, checkpoint_storage=storage)
    await fresh.run(checkpoint_id=await checkpoint_in(storage), responses=answers(result, approval))
    assert traced.tree() == outline("""
        invoke_workflow desk ~paused
          invoke_agent guide ~paused
            chat guide
        invoke_workflow desk
          invoke_agent guide
            execute_tool weather
            chat guide
    """)
    assert links_back(*reversed(traced.roots)) and links_back(*reversed(traced.named("invoke_agent guide")))
    assert traced.roots[0].attributes["samespan.pending_tools"] == ("weather",)


async def test_a_sub_workflow_pauses_its_parent(traced):
    inner = af.WorkflowExecutor(
        alone(Review("review"), "field"), "field", propagate_request=True, allow_direct_output=True
    )
    desk = alone(inner)
    await desk.run(responses=answers(await desk.run("draft")))
    for name in ("desk", "field"):
        paused, resumed = traced.named(f"invoke_workflow {name}")
        assert paused.attributes["samespan.outcome"] == "paused" and links_back(resumed, paused)


async def test_a_workflow_used_as_an_agent_pauses(traced):
    clerk = alone(Review("review")).as_agent("clerk")
    response = await clerk.run("draft")
    request = next(item for message in response.messages for item in message.contents if item.call_id)
    await clerk.run(Message("tool", [Content("function_result", call_id=request.call_id, result=True)]))
    assert traced.tree() == outline("""
        invoke_agent clerk ~paused
          invoke_workflow desk ~paused
        invoke_agent clerk
          invoke_workflow desk
    """)
    assert links_back(*reversed(traced.roots))


@pytest.mark.filterwarnings("ignore:.*is experimental")
async def test_a_functional_workflow_resumes_from_a_checkpoint(traced, tmp_path):
    samespan.configure(step_spans=True)

    @af.step
    async def review(draft: str, context: af.RunContext) -> bool:
        return await context.request_info(draft, bool)

    @af.workflow
    async def desk(draft: str) -> bool:
        return await review(draft)

    storage = af.FileCheckpointStorage(tmp_path)
    built = desk.build() if hasattr(desk, "build") else desk
    result = await built.run("draft", checkpoint_storage=storage)
    restart()
    await built.run(
        checkpoint_id=await checkpoint_in(storage), checkpoint_storage=storage, responses=answers(result)
    )
    assert traced.tree() == outline("""
        invoke_workflow desk ~paused
          step review ~paused
        invoke_workflow desk
          step review
    """)
    assert links_back(*reversed(traced.roots))
