import pytest
from llama_index.core.instrumentation import get_dispatcher
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.instrumentation.events import BaseEvent
from llama_index.core.instrumentation.span_handlers import SimpleSpanHandler
from llama_index.core.retrievers import BaseRetriever

import samespan
from tests.support import outline

from .props import calling, doing, weather

ONE_TOOL = "invoke_agent guide\n  chat guide\n  execute_tool weather\n  chat guide"


@pytest.fixture
def dispatcher(monkeypatch):
    root = get_dispatcher()
    for name in ("span_handlers", "event_handlers"):
        monkeypatch.setattr(root, name, list(getattr(root, name)))
    return root


@pytest.fixture
def own_spans(dispatcher, telemetry):
    otel = pytest.importorskip("llama_index.observability.otel.base")
    dispatcher.add_span_handler(handler := otel.OTelCompatibleSpanHandler(telemetry.tracer))
    dispatcher.add_event_handler(otel.OTelCompatibleEventHandler(span_handler=handler))
    return handler


async def test_its_own_spans_are_off_and_come_back(own_spans, telemetry, agent):
    samespan.instrument_llama_index()
    guide = agent("guide", calling("weather"), "Wet.", tools=[weather])
    with samespan.session("talk"):
        await guide.run("A secret?")
    assert telemetry.tree() == ONE_TOOL and "secret" not in telemetry.exported_text()
    assert {span.attributes["gen_ai.conversation.id"] for span in telemetry.spans} == {"talk"}
    assert not (own_spans.open_spans or own_spans.completed_spans)
    samespan.uninstrument()
    telemetry.clear()
    await guide.llm.acomplete("Rain?")
    assert telemetry.roots[0].name == "OpenAILike.acomplete"


def test_a_span_from_before_the_adapter_still_ends(own_spans, telemetry, dispatcher):
    dispatcher.span(lambda: samespan.instrument_llama_index())()
    assert len(telemetry.spans) == 1


async def test_other_handlers_hear_the_same(dispatcher, telemetry, agent):
    heard = []

    class Events(BaseEventHandler):
        def handle(self, event, **kwargs):
            heard.append(event.class_name())

    async def program():
        heard.clear()
        spans.completed_spans.clear()
        await agent("guide", calling("weather"), "Wet.", tools=[weather], streaming=False).run("Well?")
        return sorted(heard), sorted(span.id_.partition("-")[0] for span in spans.completed_spans)

    dispatcher.add_event_handler(Events())
    dispatcher.add_span_handler(spans := SimpleSpanHandler())
    untraced = await program()
    samespan.instrument_llama_index()
    assert await program() == untraced and all(untraced)
    assert telemetry.tree() == ONE_TOOL


async def test_the_programs_own_spans_and_events_stay(own_spans, telemetry, agent):
    mine = get_dispatcher(__name__)

    class Found(BaseEvent):
        @classmethod
        def class_name(cls):
            return "Found"

    class Shelf(BaseRetriever):
        def _retrieve(self, query_bundle):
            return self.search()

        @mine.span
        def search(self):
            mine.event(Found())
            return []

    async def work(ctx):
        Shelf().retrieve("A secret?")
        return await agent("guide", "Wet.").run("A secret?")

    async def serve():
        await doing(work).run(question="A secret?")

    serve.__qualname__ = "serve"
    samespan.instrument_llama_index()
    await mine.span(serve)()
    (search,) = (span for span in telemetry.spans if span.name.endswith("Shelf.search"))
    assert telemetry.tree() == outline(f"""
        serve
          invoke_workflow Job
            retrieval
              {search.name}
            invoke_agent guide
              chat guide
    """)
    assert [event.name for span in telemetry.spans for event in span.events] == ["Found"]
    assert "secret" not in telemetry.exported_text()
    assert not own_spans.open_spans
