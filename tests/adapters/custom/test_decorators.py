import functools
import inspect
import pickle
import subprocess
import sys
from collections.abc import Callable

import pytest
from opentelemetry import trace

import samespan
from tests.support import outline


@samespan.tool
def lookup(city: str, *, days: int = 1, **more: str) -> dict:
    """Find the forecast."""
    return {"city": city, "password": "hunter2"}


class Planner:
    @samespan.agent("planner", description="Plans trips.")
    async def plan(self, task):
        return lookup(task, unit="C")["city"]

    @samespan.tool
    @classmethod
    def outside(cls, number):
        return cls.__name__

    @classmethod
    @samespan.tool
    def inside(cls, number):
        return cls.__name__

    @samespan.tool
    @staticmethod
    def static(number):
        return "Planner"


async def test_a_workflow_an_agent_and_a_tool(telemetry):
    samespan.configure(capture_content=True)
    assert await samespan.workflow("trip")(lambda: Planner().plan("Oslo"))() == "Oslo"
    assert telemetry.tree() == outline("""
        invoke_workflow trip
          invoke_agent planner
            execute_tool lookup
    """)
    tool, agent = telemetry.attributes("execute_tool lookup"), telemetry.attributes("invoke_agent planner")
    assert tool["gen_ai.tool.call.arguments"] == {"city": "Oslo", "unit": "C"}
    assert tool["gen_ai.tool.call.result"] == '{"city":"Oslo","password":"[REDACTED:secret]"}'
    assert (tool["gen_ai.tool.description"], tool["gen_ai.agent.name"]) == ("Find the forecast.", "planner")
    assert agent["gen_ai.input.messages"] == [
        {"role": "user", "parts": [{"type": "text", "content": "Oslo"}]}
    ]
    assert (agent["gen_ai.agent.description"], agent["samespan.framework.name"]) == ("Plans trips.", "custom")


@pytest.mark.parametrize("name", ["outside", "inside", "static"])
def test_class_and_static_methods(telemetry, name):
    samespan.configure(capture_content=True)
    assert getattr(Planner, name)(3) == "Planner"
    assert telemetry.attributes(f"execute_tool {name}")["gen_ai.tool.call.arguments"] == {"number": 3}


def test_a_generators_answer_is_its_text_redacted_as_a_whole(telemetry):
    @samespan.agent
    def speak():
        yield from ["Write to ann@", "example.com"]

    samespan.configure(capture_content=True)
    assert len(list(speak())) == 2
    [message] = telemetry.attributes("invoke_agent speak")["gen_ai.output.messages"]
    assert message["parts"][0]["content"] == "Write to [REDACTED:email]"


@pytest.mark.parametrize("decorator", [samespan.agent, samespan.tool])
def test_awkward_values_pass_untouched(telemetry, decorator):
    class Touchy:
        def __getattr__(self, name):
            raise AssertionError(f"{name} was read")

        def __repr__(self):
            raise RuntimeError

        __bool__ = __len__ = __eq__ = __repr__

    cycle, numbers = [], iter([1, 2])
    cycle.append(cycle)
    samespan.configure(capture_content=True)
    for value in (
        Touchy(),
        cycle,
        numbers,
        b"\xff",
        float("nan"),
        "\ud800",
        "x" * 10_000_000,
        [{"role": "a"}, 3],
    ):
        assert decorator("odd")(lambda given: given)(value) is value
    assert list(numbers) == [1, 2] and len(telemetry.spans) == 8 and telemetry.as_otlp()


def test_a_wrong_call_raises_as_it_would(telemetry):
    with pytest.raises(TypeError, match="city"):
        lookup()
    assert telemetry.tree() == "execute_tool lookup !TypeError"


def test_a_wrong_call_of_a_coroutine_function_raises_before_it_is_awaited(telemetry):
    with pytest.raises(TypeError, match="task") as caught:
        Planner().plan()
    assert caught.value.__context__ is None
    assert telemetry.tree() == "invoke_agent planner !TypeError"


def test_signature_kind_and_pickling_are_kept():
    assert str(inspect.signature(lookup)) == "(city: str, *, days: int = 1, **more: str) -> dict"
    assert inspect.iscoroutinefunction(Planner().plan)
    assert pickle.loads(pickle.dumps(lookup)) is lookup


@pytest.mark.parametrize("function", [lookup, Planner().plan, Planner.plan, Planner.outside, Planner.static])
def test_pydantic_does_not_take_a_function_for_a_model(function):
    pydantic = pytest.importorskip("pydantic")

    class Declaration(pydantic.BaseModel, from_attributes=True):
        name: str | None = None

    assert pydantic.TypeAdapter(Declaration | Callable).validate_python(function) is function
    with pytest.raises(pydantic.ValidationError):
        Declaration.model_validate(function)
    assert function.__module__ == __name__


def test_types_are_kept(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(
        "import samespan\n"
        "@samespan.tool\ndef a(x: int) -> str: return ''\n"
        "@samespan.agent('b')\nasync def b(x: int) -> str: return ''\n"
        "reveal_type(a)\nreveal_type(b)\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.replace(
        "builtins.", ""
    )
    assert "def (x: int) -> str" in said and "Coroutine[Any, Any, str]" in said and "error" not in said


def test_a_class_is_refused():
    with pytest.raises(TypeError, match="function or a method"):
        samespan.agent(Planner)


def test_link(telemetry):
    source = samespan.tool("search")(trace.get_current_span)()
    samespan.agent("writer")(samespan.link)(source)
    samespan.link(source.get_span_context())
    [link] = telemetry.span("invoke_agent writer").links
    assert link.context.span_id == telemetry.span("execute_tool search").context.span_id
    assert link.attributes == {"samespan.link.type": "uses_output"}
    with pytest.raises(TypeError, match="SpanContext"):
        samespan.link("search")


def test_self_is_no_argument_under_another_decorator(telemetry):
    class Shop:
        @functools.cache  # noqa: B019
        @samespan.tool
        def price(self, item):
            pass

    samespan.configure(capture_content=True)
    Shop().price("tea")
    assert telemetry.attributes("execute_tool price")["gen_ai.tool.call.arguments"] == {"item": "tea"}


def test_a_partial_is_known_by_its_function_and_can_be_pickled(telemetry):
    rounded = samespan.tool(functools.partial(round, ndigits=1))
    assert rounded(1.26) == pickle.loads(pickle.dumps(rounded))(1.26) == 1.3
    assert telemetry.attributes("execute_tool round")["gen_ai.tool.description"] == inspect.getdoc(round)


def test_a_primed_generator_can_be_sent_a_value(telemetry):
    def echo():
        yield (yield)

    primed = echo()
    next(primed)
    assert samespan.tool("t")(lambda: primed)().send(3) == 3
