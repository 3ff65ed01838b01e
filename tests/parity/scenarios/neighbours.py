"""Other instrumentations in the same process."""

import contextlib

import pytest

from ..drivers import is_older
from ..expected import agent, chat, span, tool
from ..scenario import scenario
from .props import ONE_TOOL, use_one_tool


@contextlib.contextmanager
def _switched_on(instrumentor, stage):
    instrumentor.instrument(**stage.telemetry.providers)
    try:
        yield
    finally:
        instrumentor.uninstrument()


@scenario(ONE_TOOL, modes=("off",))
async def beside_the_official_openai_instrumentation(stage):
    official = pytest.importorskip("opentelemetry.instrumentation.genai.openai")
    with _switched_on(official.OpenAIInstrumentor(), stage):
        await use_one_tool(stage)


@scenario(agent(chat(span("POST")), tool(), chat(span("POST"))), modes=("off",))
async def http_span_under_the_model_span(stage):
    http = pytest.importorskip("opentelemetry.instrumentation.httpx")
    library = "HTTPX" if is_older("openai", "3") else "HTTPX2"
    with _switched_on(getattr(http, f"{library}ClientInstrumentor")(), stage):
        await use_one_tool(stage)
