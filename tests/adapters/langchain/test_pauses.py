import contextlib
import inspect
import json
import subprocess
import sys

import pytest

pytest.importorskip("langchain")

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import samespan
from tests.support import Call, Reply

from .props import ASK, CALLING, Echo, assert_tree, texts, values, weather

THREAD = {"configurable": {"thread_id": "t-1"}}
PAUSED = "invoke_agent ~paused\n  chat m\n"
YES = Command(resume="yes")


@tool("weather")
def asking(city: str) -> str:
    """Tell the weather."""
    return interrupt(city)


def ask_twice(state):
    return {"messages": [interrupt("Sure?"), interrupt("Really?")]}


def alone(node, **options):
    return StateGraph(MessagesState).add_node("only", node).add_edge(START, "only").compile(**options)


def links(telemetry):
    """From the place of each span that has a link, to the place of its target."""
    places = {span.context.span_id: place for place, span in enumerate(telemetry.spans)}
    return {
        places[s.context.span_id]: places[link.context.span_id] for s in telemetry.spans for link in s.links
    }


@pytest.mark.parametrize("mode", ["batched", "per_call"])
async def test_three_calls_with_three_decisions(telemetry, scripted, call, mode):
    options = {} if mode == "batched" else {"interrupt_mode": mode}
    if options.keys() - inspect.signature(HumanInTheLoopMiddleware).parameters.keys():
        pytest.skip("it can only ask about all calls at once")
    cities = ["Oslo", "Bergen", "Bodø"]
    model = scripted(Reply(calls=[Call("weather", {"city": city}, city) for city in cities]), "Rain.")
    review = HumanInTheLoopMiddleware({"weather": True}, **options)
    agent = create_agent(model, [weather], middleware=[review], checkpointer=InMemorySaver())
    waiting = (await call(agent, "invoke", ASK, THREAD))["__interrupt__"]
    edit = {"type": "edit", "edited_action": {"name": "weather", "args": {"city": "Alta"}}}
    decisions = dict(zip(cities, [{"type": "approve"}, edit, {"type": "reject"}], strict=True))
    if options:
        answer = {item.id: decisions[item.value["tool_call_id"]] for item in waiting}
    else:
        answer = {"decisions": list(decisions.values())}
    await call(agent, "invoke", Command(resume=answer), THREAD)

    assert telemetry.tree().startswith(f"{PAUSED}invoke_agent\n")
    assert values(telemetry, "samespan.pending_tools")[0] == ["weather"] * 3
    assert links(telemetry) == {2: 0}
    assert [run.attributes["samespan.total.input_tokens"] for run in telemetry.roots] == [30, 30]
    calls = [span.attributes for span in telemetry.named("execute_tool weather")]
    assert sorted(
        (c["gen_ai.tool.call.id"], c.get("gen_ai.tool.call.result") or c["samespan.outcome"]) for c in calls
    ) == [("Bergen", "Alta is wet"), ("Bodø", "denied"), ("Oslo", "Oslo is wet")]


async def test_interrupt_in_a_tool_of_an_agent_in_a_graph(telemetry, scripted, call):
    graph = alone(create_agent(scripted(CALLING, "Rain."), [asking]), checkpointer=InMemorySaver())
    await call(graph, "invoke", ASK, THREAD)
    await call(graph, "invoke", YES, THREAD)
    assert_tree(
        telemetry,
        """
        invoke_workflow ~paused
          invoke_agent ~paused
            chat m
            execute_tool weather ~paused
        invoke_workflow
          invoke_agent
            execute_tool weather
            chat m
        """,
    )
    assert values(telemetry, "samespan.pending_tools")[:4] == [["weather"], ["weather"], None, ["weather"]]
    assert links(telemetry) == {4: 0, 5: 1}
    assert not any(span.events for span in telemetry.spans)
    assert texts(telemetry, telemetry.spans[5], "input") == []


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
async def test_node_that_interrupts_twice(telemetry, call, durability):
    graph = alone(ask_twice, checkpointer=InMemorySaver())
    for given in (ASK, YES, YES):
        await call(graph, "stream", given, THREAD, stream_mode="custom", durability=durability)
        samespan.uninstrument()
        samespan.instrument_langchain()
    assert_tree(telemetry, "invoke_workflow ~paused\ninvoke_workflow ~paused\ninvoke_workflow")
    assert links(telemetry) == {1: 0, 2: 1}


@pytest.mark.parametrize("where", [{"interrupt_before": ["tools"]}, {"interrupt_after": ["model"]}], ids=str)
@pytest.mark.parametrize("changes_state", [False, True])
async def test_static_interrupt(telemetry, scripted, call, where, changes_state):
    agent = create_agent(scripted(CALLING, "Rain."), [weather], checkpointer=InMemorySaver(), **where)
    state = await call(agent, "invoke", ASK, THREAD)
    if changes_state:
        agent.update_state(THREAD, {"messages": state["messages"][-1:]})
    await call(agent, "invoke", None, THREAD)
    assert telemetry.tree().startswith(PAUSED)
    assert values(telemetry, "samespan.pending_tools")[0] == ["weather"]
    assert links(telemetry) == {2: 0}


async def test_result_that_the_program_supplies(telemetry, scripted, call):
    options = {"checkpointer": InMemorySaver(), "interrupt_before": ["tools"]}
    agent = create_agent(scripted(CALLING, "Rain."), [weather], **options)
    await call(agent, "invoke", ASK, THREAD)
    agent.update_state(THREAD, {"messages": [ToolMessage("dry", tool_call_id="m-call-1-1")]}, as_node="tools")
    await call(agent, "invoke", None, THREAD)
    assert_tree(telemetry, f"{PAUSED}invoke_agent\n  execute_tool weather\n  chat m")
    supplied = telemetry.span("execute_tool weather")
    assert supplied.attributes["gen_ai.tool.call.result"] == "dry"
    assert supplied.start_time < telemetry.roots[1].start_time


def test_new_input_on_a_paused_thread_resumes_nothing(telemetry):
    graph = alone(ask_twice, checkpointer=InMemorySaver())
    for _ in range(2):
        graph.invoke(ASK, THREAD)
    assert len(telemetry.spans) == 2
    assert links(telemetry) == {}


def test_consumer_that_stops_at_the_interrupt(telemetry):
    graph = alone(ask_twice, checkpointer=InMemorySaver())
    with contextlib.closing(graph.stream(ASK, THREAD)) as updates:
        assert "__interrupt__" in next(updates)
    graph.invoke(YES, THREAD)
    assert_tree(telemetry, "invoke_workflow ~paused\ninvoke_workflow ~paused")
    assert links(telemetry) == {1: 0}


def test_finished_task_is_not_counted_again(telemetry):
    @task
    def draft():
        return Echo().invoke("hi").content

    @entrypoint(checkpointer=InMemorySaver())
    def essay(_):
        return interrupt(draft().result())

    essay.invoke("go", THREAD)
    essay.invoke(YES, THREAD)
    assert_tree(telemetry, "invoke_workflow essay ~paused\n  chat echo\ninvoke_workflow essay")
    assert links(telemetry) == {2: 0}


@pytest.mark.parametrize("options", [{}, {"interrupt_before": ["only"]}], ids=str)
def test_the_stored_pause_shows_nowhere_in_the_program(options):
    def observe():
        graph = alone(ask_twice, checkpointer=InMemorySaver(), **options)
        seen = []
        for step in (ASK, None, YES, "update", None, ASK, YES, YES):
            if step == "update":
                graph.update_state(THREAD, {"messages": ["changed"]}, as_node=START)
            else:
                seen.append([item["type"] for item in graph.stream(step, THREAD, stream_mode="debug")])
            seen += [
                (
                    [message.content for message in state.values["messages"]],
                    state.next,
                    state.metadata,
                    [(t.name, len(t.interrupts), t.error) for t in state.tasks],
                )
                for state in (graph.get_state(THREAD), *graph.get_state_history(THREAD))
            ]
        return seen

    traced = observe()
    samespan.uninstrument()
    assert traced == observe()


async def test_checkpointer_that_refuses_the_pause(telemetry, call, caplog):
    class Strict(InMemorySaver):
        def put_writes(self, config, writes, *args, **kwargs):
            if "samespan" in writes[0][0]:
                raise PermissionError
            super().put_writes(config, writes, *args, **kwargs)

    graph = alone(ask_twice, checkpointer=Strict())
    await call(graph, "invoke", ASK, THREAD)
    await call(graph, "invoke", YES, THREAD)
    assert links(telemetry) == {1: 0}
    assert caplog.text.count("did not store a pause (PermissionError)") == 1


def test_resumed_in_another_process(tmp_path, pytestconfig):
    pytest.importorskip("langgraph.checkpoint.sqlite")

    def run(action):
        command = [sys.executable, "-m", f"{__package__}.paused_program", tmp_path / "threads.db", action]
        return json.loads(subprocess.check_output(command, cwd=pytestconfig.rootpath))

    paused, _ = run("start")
    assert run("resume")[1] == [paused]
