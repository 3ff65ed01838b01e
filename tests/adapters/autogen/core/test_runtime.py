import asyncio

import pytest
from autogen_core import (
    DefaultInterventionHandler,
    SingleThreadedAgentRuntime,
    TopicId,
    trace_tool_span,
)
from autogen_core.models import UserMessage

import samespan

from .programs import CLERK, Clerk, Echo, Note, enrol, started, text_of


async def test_no_message_text_leaves_with_content_off(telemetry):
    runtime = await started()
    samespan.instrument_autogen()
    await runtime.send_message(Note("confidential"), CLERK)
    await runtime.publish_message(Note("confidential"), TopicId("notes", "default"))
    await runtime.stop_when_idle()
    assert len(telemetry.spans) == 4
    assert "confidential" not in telemetry.exported_text()


async def test_autogen_has_its_own_spans_again_afterwards(traced):
    runtime = await started()
    samespan.uninstrument()
    await runtime.send_message(Note("hello"), CLERK)
    await runtime.stop()
    assert {span.name.split()[0] for span in traced.spans} == {"autogen"}


def test_the_programs_own_use_of_autogens_helpers_stays(traced):
    with trace_tool_span("by_hand"):
        pass
    assert traced.tree() == "execute_tool by_hand"


async def converse(runtime, name, answered):
    with samespan.session(name), samespan.usage() as used:
        await runtime.publish_message(Note(name), TopicId("notes", name))
        await runtime.send_message(Note(name), CLERK)
    await answered.wait()
    return used


async def two_sessions_on_one_runtime():
    with samespan.session("start-up"), samespan.usage() as at_start:
        runtime = await started()
    answered = asyncio.Barrier(2)
    short, long = await asyncio.gather(*(converse(runtime, name, answered) for name in ("ab", "abcdefg")))
    await runtime.send_message(Note("outside"), CLERK)
    await runtime.stop_when_idle()
    assert [(used.input_tokens, used.model_calls) for used in (short, long, at_start)] == [
        (4, 2),
        (14, 2),
        (0, 0),
    ]


async def test_two_sessions_stay_apart(traced):
    await two_sessions_on_one_runtime()
    calls = [traced.attributes(span) for span in traced.named("chat echo")]
    heard = [(*text_of(call["gen_ai.input.messages"]), call.get("session.id")) for call in calls]
    assert sorted(heard) == [*[("ab", "ab")] * 2, *[("abcdefg", "abcdefg")] * 2, ("outside", None)]


async def test_usage_stays_apart_with_no_provider():
    samespan.instrument_autogen()
    await two_sessions_on_one_runtime()


async def test_an_intervention_handler_runs_in_the_senders_context(traced):
    class Moderator(DefaultInterventionHandler):
        async def on_send(self, message, *, message_context, recipient):
            await Echo().create([UserMessage(content="is it polite?", source="user")])
            return message

    runtime = await started(Moderator())
    with traced.tracer.start_as_current_span("request"):
        await runtime.send_message(Note("hello"), CLERK)
    await runtime.stop()
    assert traced.tree() == "request\n  chat echo\n  invoke_agent clerk\n    chat echo"


async def test_a_response_is_moderated_in_the_session_that_asked(traced):
    class Moderator(DefaultInterventionHandler):
        async def on_response(self, message, *, sender, recipient):
            await Echo().create([UserMessage(content=message.content, source="user")])
            return message

    async def ask(name):
        with samespan.session(name):
            return await runtime.send_message(Note(name), CLERK)

    with samespan.session("start-up"):
        runtime = await started(Moderator())
    assert await asyncio.gather(ask("a"), ask("b")) == [Note("a"), Note("b")]
    await runtime.stop()
    calls = [traced.attributes(span) for span in traced.roots if span.name == "chat echo"]
    heard = [(*text_of(call["gen_ai.input.messages"]), call["session.id"]) for call in calls]
    assert heard == [("a", "a"), ("b", "b")]


async def test_a_runtime_with_handlers_raises_an_unhandled_exception_once(traced):
    runtime = SingleThreadedAgentRuntime(
        intervention_handlers=[DefaultInterventionHandler()], ignore_unhandled_exceptions=False
    )
    await enrol(runtime, Clerk, "clerk")
    runtime.start()
    await runtime.publish_message(Note(""), TopicId("default", "default"))
    with pytest.raises(LookupError):
        await runtime.stop_when_idle()
    runtime.start()
    assert await runtime.send_message(Note("hello"), CLERK) == Note("hello")
    await runtime.stop()


async def test_a_runtime_that_is_stepped_by_hand_leaves_no_context_behind(traced):
    runtime = SingleThreadedAgentRuntime(intervention_handlers=[DefaultInterventionHandler()])
    with samespan.session("sender"):
        await runtime.publish_message(Note("hello"), TopicId("default", "default"))
    await runtime.process_next()
    await Echo().create([UserMessage(content="hi", source="user")])
    assert "session.id" not in traced.attributes("chat echo")
