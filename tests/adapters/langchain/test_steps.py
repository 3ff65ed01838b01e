"""`step_spans` and `samespan.failed_step`, in graphs and in chains."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda, RunnableParallel

import samespan

from .props import ASK, Echo, StreamingEcho, assert_tree, values

THREAD = {"configurable": {"thread_id": "t-1"}}


@pytest.fixture(params=[False, True], ids=["off", "on"])
def step_spans(request):
    samespan.configure(step_spans=request.param)
    return request.param


@pytest.fixture
def on():
    samespan.configure(step_spans=True)


@pytest.fixture
def builder():
    graphs = pytest.importorskip("langgraph.graph")
    return graphs.StateGraph(graphs.MessagesState)


def line(builder, *nodes, **options):
    return builder.add_sequence(nodes).set_entry_point(nodes[0].__name__).compile(name="desk", **options)


def speak(state):
    return {"messages": [Echo().invoke(state["messages"])]}


def check(state):
    raise KeyError("no such order")


def failed_step(telemetry, name="invoke_workflow desk"):
    return telemetry.attributes(name).get("samespan.failed_step")


async def test_the_node_that_failed_is_named_and_has_the_exception(telemetry, builder, call, step_spans):
    with pytest.raises(KeyError):
        await call(line(builder, speak, check), "invoke", ASK)
    steps = "step speak\n    chat echo\n  step check !KeyError" if step_spans else "chat echo"
    assert_tree(telemetry, f"invoke_workflow desk !KeyError\n  {steps}")
    assert failed_step(telemetry) == "check"
    assert telemetry.attributes("invoke_workflow desk")["samespan.total.input_tokens"] == 5
    holder = "step check" if step_spans else "invoke_workflow desk"
    assert [span.name for span in telemetry.spans if span.events] == [holder]


def test_a_step_is_no_operation_of_the_standard(telemetry, builder, on):
    line(builder, speak).invoke(ASK, THREAD)
    step = telemetry.attributes("step speak")
    assert (step["samespan.step.name"], step["gen_ai.conversation.id"]) == ("speak", "t-1")
    assert "gen_ai.operation.name" not in step


def test_a_node_is_named_rather_than_the_graph_in_it(telemetry, builder, step_spans):
    inner = type(builder)(builder.state_schema).add_node(check).set_entry_point("check").compile(name="inner")

    def research(state):
        return inner.invoke(state)

    with pytest.raises(KeyError):
        line(builder, research).invoke(ASK)
    assert (failed_step(telemetry), failed_step(telemetry, "invoke_workflow inner")) == ("research", "check")
    assert sum(span.name.startswith("step") for span in telemetry.spans) == 2 * step_spans


def test_a_node_that_recovers_is_not_blamed_for_the_limit(telemetry, builder, step_spans):
    from langgraph.errors import GraphRecursionError
    from langgraph.types import RetryPolicy

    outcomes = iter([ConnectionError()])

    def flaky(state):
        if error := next(outcomes, None):
            raise error

    builder.add_node(flaky, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    graph = builder.set_entry_point("flaky").add_edge("flaky", "flaky").compile(name="desk")
    with pytest.raises(GraphRecursionError):
        graph.invoke(ASK, {"recursion_limit": 2})
    assert failed_step(telemetry) is None
    assert values(telemetry, "error.type").count(None) == 2 * step_spans


async def test_a_branch_that_is_stopped_by_a_failure_beside_it(telemetry, builder, on):
    started = asyncio.Event()

    async def wait(state):
        started.set()
        await asyncio.Event().wait()

    async def fail(state):
        await started.wait()
        raise KeyError

    graph = builder.add_node(wait).add_node(fail).set_entry_point("wait").set_entry_point("fail")
    with pytest.raises(KeyError):
        await graph.compile(name="desk").ainvoke(ASK)
    assert set(telemetry.tree().splitlines()[1:]) == {"  step fail !KeyError", "  step wait ~cancelled"}
    assert failed_step(telemetry) == "fail"


async def test_a_node_that_waits_for_a_person(telemetry, builder, call, on):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command, interrupt

    def confirm(state):
        interrupt("Sure?")

    graph = line(builder, confirm, checkpointer=InMemorySaver())
    await call(graph, "invoke", ASK, THREAD)
    await call(graph, "invoke", Command(resume=True), THREAD)
    assert_tree(
        telemetry,
        "invoke_workflow desk ~paused\n  step confirm ~paused\ninvoke_workflow desk\n  step confirm",
    )


def test_a_call_in_a_nodes_own_thread_is_in_its_step(telemetry, builder, on):
    def ask(state, config):
        with ThreadPoolExecutor() as pool:
            pool.submit(Echo().invoke, "hi", config).result()

    line(builder, ask).invoke(ASK)
    assert_tree(telemetry, "invoke_workflow desk\n  step ask\n    chat echo")


def test_the_tasks_of_an_entrypoint_are_its_steps(telemetry, step_spans):
    functional = pytest.importorskip("langgraph.func")

    @functional.entrypoint()
    def desk(state):
        return functional.task(check)(functional.task(speak)(state).result()).result()

    with pytest.raises(KeyError):
        desk.invoke(ASK)
    steps = "step speak\n    chat echo\n  step check !KeyError" if step_spans else "chat echo"
    assert_tree(telemetry, f"invoke_workflow desk !KeyError\n  {steps}")
    assert failed_step(telemetry) == "check"


def shout(text):
    return text.upper()


@pytest.mark.parametrize("method", ["invoke", "stream"])
async def test_the_steps_of_a_chain(telemetry, call, method, on):
    chain = RunnableLambda(shout) | StreamingEcho() | StrOutputParser()
    assert "".join(await call(chain, method, "hi")) == "HI"
    lines = telemetry.tree().splitlines()
    # A stream is pulled from its last step.
    assert sorted(line for line in lines if line.startswith("  step")) == [
        "  step StrOutputParser",
        "  step StreamingEcho",
        "  step shout",
    ]
    assert len(lines) == 5 and lines[lines.index("  step StreamingEcho") + 1] == "    chat echo"


@pytest.mark.parametrize("method", ["invoke", "stream"])
async def test_the_step_of_a_chain_that_failed(telemetry, call, method, step_spans):
    with pytest.raises(KeyError):
        await call(RunnableLambda(shout) | check | Echo() | StrOutputParser(), method, "hi")
    assert failed_step(telemetry, "invoke_workflow") == "check"
    assert [span.name for span in telemetry.spans if span.events] == [
        "step check" if step_spans else "invoke_workflow"
    ]


def test_a_branch_is_named_by_its_key(telemetry, step_spans):
    with pytest.raises(KeyError):
        RunnableParallel(loud=shout, order=check).invoke("hi")
    assert failed_step(telemetry, "invoke_workflow") == "order"


def test_a_batch_names_each_inputs_failed_step_and_has_no_step_spans(telemetry, step_spans):
    (RunnableLambda(str) | Echo() | shout).batch(["fail"], return_exceptions=True)
    assert_tree(telemetry, "invoke_workflow !LookupError\n  chat echo !LookupError")
    assert failed_step(telemetry, "invoke_workflow") == "Echo"


async def test_the_first_of_many_failures_is_named(telemetry, step_spans):
    @samespan.agent
    async def clerk(number):
        raise KeyError(number)

    @samespan.workflow
    async def desk():
        raise (await asyncio.gather(*map(clerk, range(100)), return_exceptions=True))[0]

    with pytest.raises(KeyError):
        await desk()
    assert failed_step(telemetry) == "clerk"
