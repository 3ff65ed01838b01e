import asyncio
import json
import re

import pytest

pytest.importorskip("langchain")

from langchain.agents import create_agent, middleware
from langchain.agents.middleware import PIIDetectionError, PIIMiddleware
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import MessagesState, StateGraph

import samespan
from samespan.langchain.pii import MAX_RULES
from tests.support import Call, Reply

from .props import ASK, CALLING, Echo, texts, weather

# samespan's own redaction knows neither.
IP, CODE = "203.0.113.7", "ZQ-48213"
TOLD = {"messages": [("user", f"At {IP}?")]}


def find_codes(text):
    found = re.finditer(r"ZQ-\d+", text)
    return [
        {"type": "code", "value": match[0], "start": match.start(), "end": match.end()} for match in found
    ]


def guarded(*rules):
    return create_agent(Echo(), middleware=rules or [PIIMiddleware("ip")])


@pytest.mark.parametrize("method", ["invoke", "stream"])
@pytest.mark.parametrize("strategy", ["redact", "mask", "hash"])
async def test_the_agents_input_is_what_the_model_got(telemetry, call, method, strategy):
    agent = guarded(PIIMiddleware("ip", strategy=strategy))
    await call(agent, method, TOLD)
    assert IP not in telemetry.exported_text()
    recorded = texts(telemetry, "invoke_agent", "input")
    assert recorded == [agent.invoke(TOLD)["messages"][0].content]


def test_blocked_input(telemetry):
    with pytest.raises(PIIDetectionError):
        guarded(PIIMiddleware("ip", strategy="block")).invoke(TOLD)
    assert texts(telemetry, "invoke_agent", "input") == ["At [REDACTED_IP]?"]


@pytest.mark.parametrize("capture", ["SPAN_ONLY", "EVENT_ONLY"])
@pytest.mark.parametrize("strategy", ["redact", "block"])
@pytest.mark.parametrize("detector", [r"ZQ-\d+", find_codes])
async def test_streamed_output_and_tool_results(telemetry, scripted, call, capture, strategy, detector):
    @tool("weather")
    def telling(city: str) -> str:
        """Tell the weather."""
        return f"Station {IP} is wet"

    samespan.configure(capture_content=capture)
    rules = [
        PIIMiddleware("ip", apply_to_input=False, apply_to_tool_results=True),
        PIIMiddleware("code", detector=detector, strategy=strategy, apply_to_output=True),
    ]
    model = scripted(Reply(calls=[Call("weather", {"city": "Oslo"})]), f"Quote {CODE} now.", streaming=True)
    run = call(create_agent(model, [telling], middleware=rules), "stream", ASK, stream_mode="messages")
    (outcome,) = await asyncio.gather(run, return_exceptions=True)
    assert isinstance(outcome, PIIDetectionError) == (strategy == "block")
    exported = telemetry.exported_text()
    assert IP not in exported
    assert CODE not in exported
    assert "Station [REDACTED_IP] is wet" in exported
    assert "Quote [REDACTED_CODE] now." in exported


@pytest.mark.parametrize("kind", ["chain", "decorator"])
@pytest.mark.parametrize("question", [f"At\n{IP}", CODE])
def test_a_workflow_round_the_agent(telemetry, kind, question):
    agent = guarded(PIIMiddleware("ip"), PIIMiddleware("code", detector=r"^ZQ-\d+$"))

    def ask(state):
        agent.invoke({"messages": [("user", state["question"])]})
        return state

    (RunnableLambda(ask).invoke if kind == "chain" else samespan.workflow(ask))({"question": question})
    assert IP not in telemetry.exported_text()
    assert CODE not in telemetry.exported_text()
    (given,) = texts(telemetry, "invoke_workflow ask", "input")
    assert json.loads(given)["question"] in ("At\n[REDACTED_IP]", "[REDACTED_CODE]")


def test_a_state_that_is_cut_in_the_middle_of_a_value(telemetry):
    samespan.configure(max_content_bytes=2000)
    agent = guarded(PIIMiddleware("code", detector=r"ZQ-\d{30}"))
    RunnableLambda(lambda _: agent.invoke(ASK)).invoke({"notes": f"ZQ-{'4' * 30} " * 200})
    assert "ZQ-" not in telemetry.exported_text()
    assert "[REDACTED_CODE]" in texts(telemetry, "invoke_workflow", "input")[0]


def test_a_node_that_runs_before_the_agent(telemetry):
    graph = StateGraph(MessagesState).add_node(
        "triage", lambda state: Echo().invoke(state["messages"]) and {}
    )
    graph.add_node("agent", guarded()).set_entry_point("triage").add_edge("triage", "agent")
    graph.compile().invoke(TOLD)
    assert len(telemetry.named("chat echo")) == 2
    assert IP not in telemetry.exported_text()


def test_exception_text(telemetry):
    @middleware.before_agent
    def refuse(state, runtime):
        raise ValueError(repr(state["messages"][0].content))

    with pytest.raises(ValueError, match=IP):
        guarded(refuse, PIIMiddleware("ip")).invoke({"messages": [("user", f"At\n{IP}")]})
    assert IP not in telemetry.exported_text()
    assert telemetry.span("invoke_agent").status.description == r"ValueError: 'At\n[REDACTED_IP]'"


async def test_work_that_outlives_the_agent(telemetry, scripted):
    jobs, ended = [], asyncio.Event()

    async def later():
        await ended.wait()
        await weather.ainvoke(IP)

    @tool("weather")
    async def starting(city: str) -> str:
        """Tell the weather."""
        jobs.append(asyncio.create_task(later()))
        return "soon"

    await create_agent(scripted(CALLING, "Soon."), [starting], middleware=[PIIMiddleware("ip")]).ainvoke(TOLD)
    ended.set()
    await asyncio.gather(*jobs)
    assert "[REDACTED_IP] is wet" in telemetry.exported_text()


def test_one_agents_mask_does_not_show_what_another_removes(telemetry):
    @samespan.workflow
    def both(question):
        for strategy in ("mask", "redact"):
            guarded(PIIMiddleware("ip", strategy=strategy)).invoke({"messages": [("user", question)]})

    both(IP)
    assert texts(telemetry, "invoke_workflow both", "input") == ["[REDACTED_IP]"]


def test_another_run_is_left_alone(telemetry):
    guarded().invoke(TOLD)
    telemetry.clear()
    create_agent(Echo()).invoke(TOLD)
    assert texts(telemetry, "invoke_agent", "input") == [f"At {IP}?"]


def test_an_agent_that_is_built_for_each_turn_adds_its_rules_once(telemetry):
    @samespan.workflow
    def talk(question):
        for _ in range(MAX_RULES + 1):
            by_function = PIIMiddleware("code", detector=lambda text: find_codes(text))
            guarded(by_function, PIIMiddleware("pin", detector=r"#\d+")).invoke(ASK)

    talk(f"{CODE} #12")
    assert texts(telemetry, "invoke_workflow talk", "input") == ["[REDACTED_CODE] [REDACTED_PIN]"]


def test_too_many_rules_drop_the_content(telemetry, caplog):
    rules = [PIIMiddleware(f"code{number}", detector=CODE) for number in range(MAX_RULES + 1)]
    next(guarded(*rules).stream({"messages": [("user", CODE)]}))
    assert texts(telemetry, "invoke_agent", "input") == []
    assert "over 64 PIIMiddleware rules" in caplog.text
    caplog.clear()


def test_a_detector_that_raises_drops_the_content(telemetry, caplog):
    def broken(text):
        raise OSError

    with pytest.raises(OSError):
        guarded(PIIMiddleware("code", detector=broken)).invoke(TOLD)
    assert IP not in telemetry.exported_text()
    assert "gen_ai.input.messages was dropped" in caplog.text
    caplog.clear()


def test_a_detector_that_asks_a_model_is_not_traced_when_samespan_calls_it(telemetry):
    rule = PIIMiddleware("code", detector=lambda text: find_codes(Echo(model="judge").invoke(text).content))
    guarded(rule).invoke({"messages": [("user", CODE)]})
    assert len(telemetry.named("chat judge")) == 1
    assert CODE not in telemetry.exported_text()
