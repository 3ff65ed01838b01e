"""A program's own graphs."""

from dataclasses import dataclass

import pytest
from opentelemetry import trace
from pydantic_graph import BaseNode, End, GraphBuilder, StepContext, reduce_list_append

import samespan
from tests.support import outline

from .props import calling, in_a_thread, run, texts


@pytest.fixture
def stepped(traced):
    samespan.configure(step_spans=True)
    return traced


def line(*functions, name="desk"):
    builder = GraphBuilder(name=name, input_type=object, output_type=object)
    last = builder.start_node
    for function in functions:
        builder.add_edge(last, last := builder.step(function))
    builder.add_edge(last, builder.end_node)
    return builder.build()


async def double(ctx):
    return ctx.inputs * 2


async def invert(ctx):
    return 1 / ctx.inputs


@dataclass
class Count(BaseNode[None, None, int]):
    left: int

    async def run(self, ctx) -> "Count | End[int]":
        return Count(self.left - 1) if self.left else End(0)


async def test_an_agent_in_a_step(stepped, agent):
    async def ask(ctx):
        return await run(agent("Rain."))

    assert await in_a_thread(lambda: line(ask, double).run_sync(inputs={"city": "Oslo"})) == "Rain.Rain."
    assert stepped.tree() == outline("""
        invoke_workflow desk
          step ask
            invoke_agent guide
              chat m
          step double
    """)
    assert texts(stepped, "invoke_workflow desk", "input") == ['{"city":"Oslo"}']
    assert texts(stepped, "invoke_workflow desk", "output") == ["Rain.Rain."]


async def test_a_graph_in_a_tool(stepped, agent):
    async def weather() -> int:
        return await line(double).run(inputs=1)

    await run(agent(calling(), "Rain.", tools=[weather]))
    assert "  execute_tool weather\n    invoke_workflow desk\n      step double\n  chat m" in stepped.tree()


async def test_node_classes(stepped):
    builder = GraphBuilder(name="desk", input_type=int, output_type=int)

    @builder.step
    async def begin(ctx: StepContext[None, None, int]) -> Count:
        return Count(ctx.inputs)

    builder.add(builder.node(Count), builder.edge_from(builder.start_node).to(begin))
    await builder.build().run(inputs=1)
    assert stepped.tree() == "invoke_workflow desk\n  step begin\n  step Count\n  step Count"


async def test_forks_and_joins_are_no_steps(stepped):
    builder = GraphBuilder(name="desk", input_type=list, output_type=list)
    step, join = builder.step(double), builder.join(reduce_list_append, initial_factory=list)
    builder.add(
        builder.edge_from(builder.start_node).map().to(step),
        builder.edge_from(step).to(join),
        builder.edge_from(join).to(builder.end_node),
    )
    assert sorted(await builder.build().run(inputs=[1, 2])) == [2, 4]
    assert stepped.tree() == "invoke_workflow desk\n  step double\n  step double"


@pytest.mark.parametrize("step_spans", [False, True])
async def test_the_failed_step(traced, step_spans):
    samespan.configure(step_spans=step_spans)
    with pytest.raises(ZeroDivisionError):
        await line(double, invert).run(inputs=0)
    steps = "\n  step double\n  step invert !ZeroDivisionError" * step_spans
    assert traced.tree() == f"invoke_workflow desk !ZeroDivisionError{steps}"
    assert traced.attributes("invoke_workflow desk")["samespan.failed_step"] == "invert"
    assert sum(len(span.events) for span in traced.spans) == 1


async def test_a_consumer_keeps_its_context_and_its_errors(stepped):
    with pytest.raises(KeyError):
        async with line(double, invert).iter(inputs=1) as moves:
            async for _ in moves:
                assert trace.get_current_span() is trace.INVALID_SPAN
                if stepped.named("step double"):
                    raise KeyError
    assert stepped.tree() == "invoke_workflow desk ~cancelled\n  step double"


async def test_a_name_inferred_from_a_variable(traced):
    by_run, by_iter = line(double, name=None), line(double, name=None)
    await by_run.run(inputs=1)
    async with by_iter.iter(inputs=1) as moves:
        async for _ in moves:
            pass
    assert traced.tree() == "invoke_workflow by_run\ninvoke_workflow by_iter"
