import gc
import json

import pydantic
import pytest
from autogen_core import (
    AgentId,
    ClosureAgent,
    ClosureContext,
    Image,
    MessageContext,
    RoutedAgent,
    SingleThreadedAgentRuntime,
    TopicId,
    message_handler,
)
from autogen_core.models import UserMessage
from autogen_core.tools import FunctionTool
from PIL import Image as Picture

from samespan_core.operations import Operation
from tests.support import outline

from .programs import CLERK, Baton, Note, Runner, enrol, started, text_of


async def test_a_handled_message_is_a_turn(traced):
    runtime = await started()
    assert await runtime.send_message(Note("hello"), CLERK) == Note("hello")
    await runtime.stop()
    assert traced.tree() == "invoke_agent clerk\n  chat echo"
    turn = traced.attributes("invoke_agent clerk")
    assert turn["gen_ai.agent.description"] == "Answers notes."
    assert turn["samespan.total.input_tokens"] == 5
    assert text_of(turn["gen_ai.input.messages"]) == text_of(turn["gen_ai.output.messages"]) == ["hello"]
    assert "gen_ai.conversation.id" not in turn


async def test_a_failing_handler(traced):
    runtime = await started()
    with pytest.raises(LookupError):
        await runtime.send_message(Note(""), CLERK)
    await runtime.stop()
    assert traced.tree() == "invoke_agent clerk !LookupError"


async def test_a_message_without_a_handler_is_no_turn(traced):
    runtime = await started()
    await runtime.send_message(Baton(0), CLERK)
    await runtime.stop()
    assert not traced.spans


async def test_a_direct_message_nests_under_its_sender(traced):
    runtime = await started()

    async def forward(agent: ClosureContext, message: Note, ctx: MessageContext) -> Note:
        return await agent.send_message(message, CLERK)

    await ClosureAgent.register_closure(runtime, "front", forward)
    await runtime.send_message(Note("hello"), AgentId("front", "default"))
    await runtime.stop()
    assert traced.tree() == "invoke_agent front\n  invoke_agent clerk\n    chat echo"
    assert traced.attributes("invoke_agent front")["samespan.total.model_calls"] == 1


async def race(laps):
    runtime = await started()
    for name in ("odd", "even"):
        await enrol(runtime, Runner, name)
    await runtime.send_message(Baton(laps), AgentId("odd", "default"))
    await runtime.stop_when_idle()


async def test_a_chain_of_events_is_a_row_of_linked_siblings(traced):
    with traced.tracer.start_as_current_span("request"):
        await race(3)
    assert traced.tree() == "request" + "\n  invoke_agent odd\n  invoke_agent even" * 2
    turns = traced.children("request")
    assert [[link.context for link in turn.links] for turn in turns] == [
        [],
        *([turn.context] for turn in turns[:-1]),
    ]
    assert json.loads(text_of(traced.attributes(turns[0])["gen_ai.input.messages"])[0]) == {"laps_left": 3}


async def test_a_chain_with_no_span_around_it_is_still_one_trace(traced):
    await race(3)
    assert traced.tree() == outline("""
        invoke_agent odd
          invoke_agent even
          invoke_agent odd
          invoke_agent even
    """)


async def test_an_image_in_a_message_stays_out(traced):
    class Photo(pydantic.BaseModel):
        body: UserMessage

    async def look(agent: ClosureContext, message: Photo, ctx: MessageContext) -> None:
        pass

    runtime = await started()
    await ClosureAgent.register_closure(runtime, "viewer", look)
    body = UserMessage(content=["my cat", Image(Picture.new("RGB", (2, 2)))], source="user")
    await runtime.send_message(Photo(body=body), AgentId("viewer", "default"))
    await runtime.stop()
    assert "my cat" in traced.exported_text()
    assert "iVBOR" not in traced.exported_text()


@pytest.mark.parametrize("step", ["invoke_agent announcer", "execute_tool announce"])
async def test_a_chain_of_events_does_not_nest_through_a_helper(traced, step):
    runtime = SingleThreadedAgentRuntime()

    async def announce(laps_left: int) -> None:
        await runtime.publish_message(Baton(laps_left), TopicId("default", "default"))

    async def announcer(agent: ClosureContext, message: Baton, ctx: MessageContext) -> None:
        await announce(message.laps_left)

    class Looper(RoutedAgent):
        @message_handler
        async def lap(self, message: Baton, ctx: MessageContext) -> None:
            if not message.laps_left:
                return
            if step == "invoke_agent announcer":
                await self.send_message(Baton(message.laps_left - 1), AgentId("announcer", "default"))
            else:
                tool = FunctionTool(announce, "")
                await tool.run_json({"laps_left": message.laps_left - 1}, ctx.cancellation_token)

    await enrol(runtime, Looper, "looper", "")
    await ClosureAgent.register_closure(runtime, "announcer", announcer)
    runtime.start()
    with traced.tracer.start_as_current_span("race"):
        await announce(2)
    await runtime.stop_when_idle()
    assert traced.tree() == "race" + f"\n  invoke_agent looper\n    {step}" * 2 + "\n  invoke_agent looper"
    links = [link.context for turn in traced.named("invoke_agent looper") for link in turn.links]
    assert links == [span.context for span in traced.named(step)]


async def test_a_chain_of_events_keeps_no_ended_turns(traced):
    def count():
        gc.collect()
        return sum(issubclass(type(each), Operation) for each in gc.get_objects())

    class Counter:
        def set(self):
            alive.append(count() - before)

    runtime, alive, before = await started(), [], count()
    for name in ("odd", "even"):
        await enrol(runtime, Runner, name, Counter())
    await runtime.send_message(Baton(100), AgentId("odd", "default"))
    await runtime.stop_when_idle()
    assert len(traced.spans) == 101 and 1 <= alive[0] < 5
