import asyncio
import gc
import uuid

import pytest
from opentelemetry import baggage, context

import samespan
from samespan_core.base.framework import Framework
from samespan_core.context import propagation
from samespan_core.context.current import capture, restored
from samespan_core.operations import AgentRun


@samespan.tool
def step():
    pass


def conversations(telemetry):
    return [span.attributes.get("gen_ai.conversation.id") for span in telemetry.spans]


def test_an_inner_session_adds_to_the_outer_one(telemetry):
    with samespan.session("outer", user_id=7, attributes={"tenant": "acme", "tier": 1}):
        with samespan.session("inner", attributes={"tier": 2}):
            step()
        step()
    step()
    assert conversations(telemetry) == ["inner", "outer", None]
    inner = telemetry.spans[0].attributes
    assert [inner[key] for key in ("session.id", "user.id", "tenant", "tier")] == ["inner", "7", "acme", 2]


def test_a_session_with_no_id_gets_a_new_one(telemetry):
    with samespan.session() as first, samespan.session() as second:
        step()
    assert first != second
    assert conversations(telemetry) == [second]


def test_odd_attributes_are_made_exportable_and_cannot_replace_ours(telemetry):
    odd = {"id": uuid.UUID(int=1), "none": None, "mixed": [1, "a"], "big": 2**70, "broken": "\ud800"}
    with samespan.session("c", attributes={**odd, "gen_ai.operation.name": "mine"}):
        step()
    attributes = telemetry.attributes("execute_tool step")
    assert [attributes.get(key) for key in odd] == [str(odd["id"]), None, ["1", "a"], str(2**70), "?"]
    assert attributes["gen_ai.operation.name"] == "execute_tool"
    assert telemetry.as_otlp()


async def test_one_session_object_serves_concurrent_tasks(telemetry):
    shared = samespan.session("shared")

    async def visit(pause):
        async with shared:
            await asyncio.sleep(pause)
            step()
        step()

    await asyncio.gather(visit(0.02), visit(0))
    assert conversations(telemetry) == ["shared", None, "shared", None]


def test_the_order_of_conversation_ids(telemetry):
    def run(own_id):
        operation = AgentRun(Framework("test"), "a", conversation_id=own_id)
        inner = operation.context
        operation.end()
        return inner

    with restored(baggage.set_baggage("gen_ai.conversation.id", "baggage")):
        run(None)
        with restored(run("framework")):
            run("ignored, for the enclosing operation has one")
            with samespan.session("session"):
                run("ignored")
    assert conversations(telemetry) == ["baggage", "framework", "framework", "session"]


def test_the_id_leaves_the_process_only_when_asked(telemetry):
    with samespan.session("quiet", user_id="u"):
        assert propagation.outgoing() == {}
    with samespan.session("loud", user_id="u", propagate=True):
        headers = propagation.outgoing()
    assert headers == {"baggage": "gen_ai.conversation.id=loud"}
    with samespan.session("the receiver's own"), restored(propagation.incoming(headers)):
        step()
    assert conversations(telemetry) == ["loud"]


def test_a_session_survives_a_context_that_the_program_swaps_in(telemetry):
    with samespan.session("kept"), restored(context.Context()):
        step()
    assert conversations(telemetry) == ["kept"]


def test_a_context_captured_outside_any_session_stays_outside(telemetry):
    sender = capture()
    with samespan.session("the receiver's own"), restored(sender):
        step()
    assert conversations(telemetry) == [None]


async def test_a_stream_read_after_its_session_still_belongs_to_it(telemetry):
    @samespan.agent
    async def answer():
        yield "a"
        step()

    with samespan.session("request"):
        stream = answer()
    assert [item async for item in stream] == ["a"]
    assert conversations(telemetry) == ["request", "request"]


async def test_a_dropped_generator_does_not_end_anothers_session(telemetry):
    def forgotten():
        with samespan.session("forgotten"):
            yield

    generator = forgotten()
    await asyncio.to_thread(next, generator)
    with samespan.session("mine"):
        del generator
        gc.collect()
        step()
    assert conversations(telemetry) == ["mine"]


def test_a_session_in_a_generator_does_not_reach_its_consumer(telemetry):
    @samespan.agent
    def stream():
        with samespan.session("ann"), samespan.usage() as used:
            yield
            step()
            yield used

    for used in stream():  # noqa: B007 - the last is used below
        step()
    step()
    found = [span.attributes.get("session.id") for span in telemetry.named("execute_tool step")]
    assert found == [None, "ann", None, None] and used.tool_calls == 1


def test_a_carried_session_does_not_stay_with_the_worker(telemetry):
    with samespan.session("ann"):
        carried = capture()
    with restored(carried), samespan.usage():
        step()
    step()
    assert conversations(telemetry) == ["ann", None]


@pytest.mark.parametrize("propagate", [False, True])
def test_a_session_with_no_id_hides_no_other(telemetry, propagate):
    with samespan.session(user_id="u7", propagate=propagate) as made:
        step()
        AgentRun(Framework("test"), "a", conversation_id="th-9").end()
    with samespan.session("outer"), samespan.session(user_id="u7") as kept:
        step()
    assert conversations(telemetry) == [made, "th-9", "outer"] and kept == "outer"
    assert {span.attributes["user.id"] for span in telemetry.spans} == {"u7"}
