import asyncio
import subprocess
import sys
import threading

import pytest

import samespan


def run(name):
    samespan.agent(name)(lambda text: samespan.score(name, 1, explanation="why"))("hello")


def agents(seen):
    assert [score.name for score in seen.scores] == [span.attributes["gen_ai.agent.name"] for span in seen]
    return [score.name for score in seen.scores]


def test_it_needs_one_import_and_sets_no_provider(monkeypatch):
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    program = """
import samespan
from opentelemetry import trace
with samespan.testing.capture() as seen:
    samespan.agent("a")(samespan.tool("t")(lambda: 1))()
print([span.name for span in seen.spans], type(trace.get_tracer_provider()).__name__)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "['invoke_agent a', 'execute_tool t'] ProxyTracerProvider\n"


def test_the_program_s_providers_and_files_get_only_what_is_outside(telemetry, tmp_path):
    with samespan.record(tmp_path):
        run("before")
        with pytest.raises(KeyError), samespan.testing.capture() as seen:
            samespan.configure(**telemetry.providers)
            run("inside")
            raise KeyError
        run("after")
    assert agents(seen) == ["inside"]
    assert seen.scores == [("inside", 1, None, None, seen[0].context.trace_id, seen[0].context.span_id)]
    assert (telemetry.tree(), len(telemetry.logs)) == ("invoke_agent before\ninvoke_agent after", 2)
    assert "inside" not in "".join(path.read_text() for path in tmp_path.iterdir())


def test_nested_blocks_and_content(telemetry):
    with samespan.testing.capture() as outer:
        with samespan.testing.capture(capture_content=True) as inner:
            run("a")
        run("b")
    run("c")
    assert (agents(outer), agents(inner)) == (["a", "b"], ["a"])
    assert ["gen_ai.input.messages" in span.attributes for span in outer] == [True, False]
    assert [score.explanation for score in outer.scores] == ["why", None]
    assert "hello" not in telemetry.exported_text()


def test_a_bare_thread_is_seen():
    with samespan.testing.capture() as seen:
        (thread := threading.Thread(target=run, args=["a"])).start()
        thread.join()
    assert agents(seen) == ["a"]


async def test_blocks_that_are_open_at_once_see_their_own():
    both = asyncio.Barrier(2)

    async def one_test(name):
        async with samespan.testing.capture() as seen:
            await both.wait()
            await asyncio.to_thread(run, name)
            await both.wait()
        return agents(seen)

    assert await asyncio.gather(one_test("a"), one_test("b")) == [["a"], ["b"]]


def test_an_evaluation_is_seen():
    with samespan.testing.capture() as seen:
        samespan.evaluate([{"id": 1, "input": ""}], {"c": str}, {"c": lambda *_: 1}, repeats=2, concurrency=2)
    assert agents(seen) == ["c", "c"]


def test_a_real_client_is_seen(server):
    from openai import OpenAI

    samespan.instrument_model_clients()
    server.script("m", "Rain.")
    client = OpenAI(base_url=server.url, api_key="unused")
    with samespan.testing.capture() as seen:
        client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Weather?"}])
    assert [span.name for span in seen] == ["chat m"]
