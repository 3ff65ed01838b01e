import inspect
import json

import pytest
from llama_index.core import PromptTemplate
from llama_index.core.llms import AudioBlock, ChatMessage, CompletionResponse, CustomLLM, LLMMetadata, MockLLM
from llama_index.llms.openai_like import OpenAILike
from pydantic import BaseModel

import samespan
from tests.support import Reply

from .props import calling, said

METHODS = ["chat", "complete", "stream_chat", "stream_complete"]


async def _ask(llm, method):
    reply = getattr(llm, method)([ChatMessage("Rain?")] if method.endswith("chat") else "Rain?")
    reply = await reply if inspect.isawaitable(reply) else reply
    if "stream" in method:
        return [chunk async for chunk in reply] if inspect.isasyncgen(reply) else list(reply)
    return reply


@pytest.mark.parametrize("method", [*METHODS, *(f"a{name}" for name in METHODS)])
async def test_each_method_is_one_span(traced, model, method):
    usage = {"stream_options": {"include_usage": True}}
    await _ask(model("m", "Wet today.", additional_kwargs=usage), method)
    await _ask(Own(answer=lambda prompt: CompletionResponse(text=prompt)), method)
    found = traced.attributes("chat m")
    assert traced.tree() == "chat m\nchat own"
    assert (said(traced, "chat m", "input"), said(traced, "chat m")) == (["Rain?"], ["Wet today."])
    assert found["gen_ai.usage.input_tokens"] == 30
    assert ("gen_ai.response.time_to_first_chunk" in found) == ("stream" in method)


@pytest.mark.parametrize("method", ["chat", "complete"])
async def test_a_model_that_is_no_chat_model(traced, model, method):
    await _ask(model("m", "Wet.", is_chat_model=False), method)
    assert traced.tree() == "text_completion m"


def test_a_stream_that_is_dropped_unread(traced, model):
    model("m", "Wet.").stream_complete("Rain?")
    assert traced.tree() == "chat m ~cancelled"


def test_a_reader_that_leaves_at_the_finish_reason_has_cancelled_nothing(traced, model):
    for chunk in model("m", "Wet today.").stream_complete("Rain?"):
        if chunk.raw.choices[0].finish_reason:
            break
    assert (traced.tree(), said(traced, "chat m")) == ("chat m", ["Wet today."])


def test_what_a_subclass_sends_is_recorded(traced, model):
    class Polite(OpenAILike):
        def chat(self, messages, **kwargs):
            return super().chat([*messages, ChatMessage("Please.")], **kwargs)

    model("m", "Wet.", kind=Polite).chat([ChatMessage("Rain?")])
    assert said(traced, "chat m", "input") == ["Rain?", "Please."]


class Own(CustomLLM):
    temperature: float = 0.3
    answer: object
    metadata = property(lambda self: LLMMetadata(model_name="own", is_chat_model=True))

    def complete(self, prompt, formatted=False, **kwargs):
        return self.answer(prompt)

    def stream_complete(self, prompt, formatted=False, **kwargs):
        yield self.answer(prompt)


def test_the_reply_of_another_sdk(traced):
    raw = {"id": "r-1", "model": "own-2", "choices": [{"finish_reason": "length"}]}
    raw["usage"] = {"prompt_tokens": 5, "completion_tokens": 2}
    Own(answer=lambda _: CompletionResponse(text="Wet", raw=raw)).complete("Rain?")
    keys = "request.temperature", "response.id", "response.model", "usage.output_tokens"
    found = traced.attributes("chat own")
    assert [found[f"gen_ai.{key}"] for key in keys] == [0.3, "r-1", "own-2", 2]
    assert list(found["gen_ai.response.finish_reasons"]) == ["length"]


def test_a_model_that_passes_the_call_on_is_not_counted(traced, model):
    with samespan.usage() as used:
        Own(answer=model("m", "Wet.").complete).complete("Rain?")
    assert (traced.tree(), used.model_calls, used.input_tokens) == ("chat own\n  chat m", 1, 30)


class Advice(BaseModel):
    """What to wear."""

    garment: str


@pytest.mark.parametrize("by_tool", [True, False])
def test_structured_output_is_one_model_call(traced, model, by_tool):
    reply = calling("Advice", garment="hat") if by_tool else Reply(json.dumps({"garment": "hat"}))
    llm = model("m", reply, is_function_calling_model=by_tool)
    assert llm.structured_predict(Advice, PromptTemplate("What to wear?")).garment == "hat"
    assert (traced.tree(), traced.attributes("chat m")["gen_ai.output.type"]) == ("chat m", "json")


def test_streamed_structured_output(traced, model):
    llm = model("m", calling("Advice", garment="hat"))
    *_, last = llm.stream_structured_predict(Advice, PromptTemplate("What to wear?"))
    assert (last.garment, traced.attributes("chat m")["gen_ai.output.type"]) == ("hat", "json")


def test_audio_is_a_blob_without_its_bytes(traced):
    MockLLM().chat([ChatMessage([AudioBlock(audio=b"UklGRg==", format="wav")])])
    (message,) = traced.attributes(traced.spans[0])["gen_ai.input.messages"]
    assert message["parts"] == [{"type": "blob", "modality": "audio", "mime_type": "audio/wav"}]


def test_azure_goes_by_the_deployment(traced, server):
    kind = pytest.importorskip("llama_index.llms.azure_openai").AzureOpenAI
    server.script("shop-4", "Wet.")
    kind(engine="shop-4", azure_endpoint=server.origin, api_key="unused", api_version="1").complete("Rain?")
    assert traced.tree() == "chat shop-4"
