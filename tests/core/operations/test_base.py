import asyncio
import contextlib
import gc
import time
import warnings
import weakref

import pytest
from opentelemetry.instrumentation.utils import suppress_instrumentation
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import samespan
from samespan_core.base.framework import Framework
from samespan_core.base.messages import Message
from samespan_core.context.current import restored
from samespan_core.operations import AgentRun, ModelCall, ToolCall
from tests.support import Telemetry, outline

SECRET = "the words of ann@example.com"


class Wrapper(Exception):
    pass


FRAMEWORK = Framework("test", unwrap=lambda error: error.__cause__ if isinstance(error, Wrapper) else None)


def events(telemetry):
    return [
        (span.name, event.attributes["exception.type"]) for span in telemetry.spans for event in span.events
    ]


def below(parent, kind, *args):
    with restored(parent.context):
        return kind(FRAMEWORK, *args)


@samespan.tool
def broken():
    try:
        raise KeyError(SECRET)
    except KeyError as cause:
        raise ValueError(SECRET) from cause


def test_an_exception_is_recorded_once_and_without_its_text(telemetry):
    with pytest.raises(ValueError, match=SECRET):
        samespan.agent("a")(lambda: broken())()
    assert telemetry.tree() == "invoke_agent a !ValueError\n  execute_tool broken !ValueError"
    assert events(telemetry) == [("execute_tool broken", "ValueError")]
    stack = telemetry.span("execute_tool broken").events[0].attributes["exception.stacktrace"]
    assert "in broken\nKeyError" in stack and stack.endswith("in broken\nValueError\n")
    assert "words" not in telemetry.exported_text()


async def test_an_exception_is_recorded_once_after_its_task_is_awaited_twice(telemetry):
    async def work():
        broken()

    @samespan.agent("a")
    async def wait_twice():
        task = asyncio.create_task(work())
        try:
            await task
        finally:
            await task

    with pytest.raises(ValueError, match=SECRET):
        await wait_twice()
    assert events(telemetry) == [("execute_tool broken", "ValueError")]


def test_with_content_the_text_is_there_and_redacted(telemetry):
    samespan.configure(capture_content=True)
    with pytest.raises(ValueError):
        broken()
    assert telemetry.spans[0].status.description == "ValueError: the words of [REDACTED:email]"
    assert "ann@" not in telemetry.exported_text()


@pytest.mark.parametrize(("signal", "span_events"), [("logs", 0), ("logs/dup", 1)])
def test_exceptions_as_log_records(monkeypatch, signal, span_events):
    monkeypatch.setenv("OTEL_SEMCONV_EXCEPTION_SIGNAL_OPT_IN", signal)
    with Telemetry().installed() as telemetry, pytest.raises(ValueError):
        broken()
    [log], [span] = telemetry.logs, telemetry.spans
    assert (log.event_name, log.severity_number.name) == ("gen_ai.execute_tool.exception", "WARN")
    assert log.span_id == span.context.span_id and len(span.events) == span_events
    assert "words" not in telemetry.exported_text()


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize("error", [Unprintable(), ValueError("\ud800"), ValueError("x" * 10_000_000)])
def test_awkward_exceptions_still_encode(telemetry, error):
    samespan.configure(capture_content=True)
    ToolCall(FRAMEWORK, "t").fail(error)
    assert telemetry.tree() == f"execute_tool t !{type(error).__name__}"
    assert len(telemetry.as_otlp()) < 20_000


def test_only_the_frameworks_own_wrapper_is_removed(telemetry):
    wrapped, own = Wrapper(), RuntimeError()
    wrapped.__cause__, own.__cause__ = own, KeyError()
    ToolCall(FRAMEWORK, "t").fail(wrapped)
    assert events(telemetry) == [("execute_tool t", "RuntimeError")]


def test_an_http_status_names_the_error_of_a_model_but_not_of_a_tool(telemetry):
    error = RuntimeError()
    error.status_code = 429
    agent = AgentRun(FRAMEWORK, "a")
    below(agent, ModelCall, "m").fail(error)
    agent.fail(RuntimeError("in other words"), because_of_child=True)
    ToolCall(FRAMEWORK, "t").fail(error)
    assert telemetry.tree() == "invoke_agent a !429\n  chat m !429\nexecute_tool t !RuntimeError"


def test_a_handled_error_does_not_name_a_later_one(telemetry):
    agent = AgentRun(FRAMEWORK, "a")
    below(agent, ToolCall, "t").fail(KeyError())
    agent.fail(OSError())
    assert events(telemetry) == [("invoke_agent a", "OSError"), ("execute_tool t", "KeyError")]


@pytest.mark.parametrize(
    "stop",
    [asyncio.CancelledError(), KeyboardInterrupt(), BaseExceptionGroup("", [asyncio.CancelledError()])],
)
def test_a_cancelled_operation_first_ends_its_open_children(telemetry, stop):
    agent = AgentRun(FRAMEWORK, "a")
    below(agent, ToolCall, "done").end()
    tool = below(agent, ToolCall, "open")
    model = below(tool, ModelCall, "m")
    agent.fail(stop)
    model.fail(ValueError())
    tool.end()
    assert telemetry.tree() == outline("""
        invoke_agent a ~cancelled
          execute_tool done
          execute_tool open ~cancelled
            chat m ~cancelled
    """)
    ends = [span.end_time for span in telemetry.spans]
    assert ends[3] <= ends[2] <= ends[0]
    assert telemetry.spans[0].attributes["samespan.total.tool_calls"] == 2


def test_a_background_tool_outlives_a_completed_agent(telemetry):
    agent = AgentRun(FRAMEWORK, "a")
    tool = below(agent, ToolCall, "t")
    agent.end()
    tool.end()
    assert telemetry.tree() == "invoke_agent a\n  execute_tool t"


def test_a_chain_of_ended_operations_is_not_kept_alive(telemetry):
    last = AgentRun(FRAMEWORK, "a")
    first = weakref.ref(last)
    for _ in range(3):
        context = last.context
        last.end()
        last = AgentRun(FRAMEWORK, "a", parent_context=context)
    last.end()
    gc.collect()
    assert first() is None


def unreadable():
    raise AssertionError("content was read")
    yield Message("user", "")


@pytest.mark.parametrize(("options", "capture"), [({}, False), ({"sampler": ALWAYS_OFF}, "SPAN_AND_EVENT")])
def test_content_is_not_read_when_off_or_unsampled_but_metrics_count(options, capture):
    with Telemetry(**options).installed() as telemetry:
        samespan.configure(capture_content=capture)
        call = ModelCall(FRAMEWORK, "m")
        call.record_input(unreadable(), unreadable())
        call.record_output(unreadable())
        call.end()
    assert telemetry.points("gen_ai.client.inference.duration")[0].count == 1
    assert not telemetry.logs


def test_a_failing_redactor_drops_the_content_and_its_own_message(telemetry, caplog):
    samespan.configure(capture_content=True, redactor=samespan.Redactor(function=lambda text: {}[text]))
    assert samespan.tool("t")(lambda text: text)(SECRET) == SECRET
    with pytest.raises(ValueError):
        broken()
    assert len(telemetry.spans) == 2
    assert "dropped" in caplog.text and "words" not in caplog.text + telemetry.exported_text()


def test_a_failing_span_processor_does_not_reach_the_program(telemetry, complaints, monkeypatch):
    complaints.expect("ZeroDivisionError")
    monkeypatch.setattr(telemetry._recorder, "on_start", lambda *args, **kwargs: 1 / 0)
    assert samespan.tool(len)("abc") == 3


def test_suppressed_instrumentation_gives_nothing(telemetry):
    with samespan.usage() as used, suppress_instrumentation(), samespan.model_call("m"):
        samespan.tool(len)("abc")
    assert (telemetry.spans, telemetry.points(), used.tool_calls) == ([], [], 0)


def test_a_handled_error_does_not_keep_its_frames_alive(telemetry):
    held = []

    @samespan.tool
    def query():
        connection = Wrapper()
        held.append(weakref.ref(connection))
        raise ValueError

    @samespan.agent
    def run():
        with contextlib.suppress(ValueError):
            query()
        assert held[0]() is None
        raise ValueError

    with pytest.raises(ValueError):
        run()
    assert events(telemetry) == [("invoke_agent run", "ValueError"), ("execute_tool query", "ValueError")]


@pytest.mark.parametrize("traced", [True, False])
async def test_a_task_group_does_not_hide_what_failed(telemetry, traced):
    async def fetch():
        raise KeyError(SECRET)

    @samespan.agent
    async def run():
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(samespan.tool(fetch)() if traced else fetch())

    with pytest.raises(ExceptionGroup):
        await samespan.workflow("w")(run)()
    [event] = [event for span in telemetry.spans for event in span.events]
    assert "in fetch\nKeyError" in event.attributes["exception.stacktrace"]
    types = {span.attributes["error.type"] for span in telemetry.spans}
    assert types == {"KeyError" if traced else "ExceptionGroup"}
    assert "words" not in telemetry.exported_text()


def test_looking_for_a_status_neither_warns_nor_fails(telemetry, recwarn):
    class Redirected(Exception):
        status = 302
        response = property(lambda self: 1 / 0)
        code = property(lambda self: warnings.warn("use status", DeprecationWarning, stacklevel=2))

    ModelCall(FRAMEWORK, "m").fail(Redirected())
    assert telemetry.tree() == "chat m !Redirected"
    assert "use status" not in [str(warning.message) for warning in recwarn]


def test_a_held_operation_ends_at_its_release_as_of_its_own_end(telemetry):
    call = ToolCall(FRAMEWORK, "find")
    call.hold()
    call.end()
    ended_by = time.time_ns()
    call.cancel()
    assert not telemetry.spans
    call.release()
    assert telemetry.tree() == "execute_tool find" and telemetry.spans[0].end_time <= ended_by


def test_a_release_before_the_end_ends_nothing(telemetry):
    call = ToolCall(FRAMEWORK, "find")
    call.hold()
    call.release()
    assert not telemetry.spans
    call.end()
    assert telemetry.tree() == "execute_tool find"


def test_withheld_content_is_that_of_one_operation(telemetry):
    samespan.configure(capture_content="SPAN_AND_EVENT")
    run = AgentRun(FRAMEWORK, "guide")
    run.record_input([Message("user", "harmless")])
    call = ModelCall(FRAMEWORK, "m", parent_context=run.context)
    call.record_input([Message("user", "rejected")])
    call.record_output([Message("assistant", "rejected")])
    call.withhold_content()
    call.end()
    run.end()
    assert "harmless" in telemetry.exported_text() and "rejected" not in telemetry.exported_text()


def test_withholding_reaches_the_open_operations_below(telemetry):
    samespan.configure(capture_content=True)
    run = AgentRun(FRAMEWORK, "guide")
    call = ModelCall(FRAMEWORK, "m", parent_context=run.context)
    call.record_input([Message("user", "rejected")])
    run.withhold_content()
    run.cancel()
    assert telemetry.named("chat m") and "rejected" not in telemetry.exported_text()
