import agents
import openai
from openai.types.responses import Response, ResponseCompletedEvent, ResponseTextDeltaEvent, ResponseUsage

from tests.support import Reply, outline

from .props import Canned, client, message, said, streamed, tool, whole


async def test_an_own_model_that_streams(traced):
    class Talker(Canned):
        model_name = "local"

        async def stream_response(self, *args, **kwargs):
            yield ResponseTextDeltaEvent.model_construct(type="response.output_text.delta", delta="Rain.")
            usage = ResponseUsage.construct(input_tokens=5, output_tokens=2, total_tokens=7)
            fields = {"id": "r-1", "model": "local-1", "status": "completed", "output": [message("Rain.")]}
            response = Response.construct(usage=usage, **fields)
            yield ResponseCompletedEvent.model_construct(type="response.completed", response=response)

    settings = agents.ModelSettings(temperature=0.5)
    guide = agents.Agent(
        "guide", instructions="Be brief.", model=Talker(), model_settings=settings, tools=[tool()]
    )
    await streamed(guide, "hi")
    found = {key.removeprefix("gen_ai."): value for key, value in traced.attributes("chat local").items()}
    assert found["response.time_to_first_chunk"] > 0 and found["request.temperature"] == 0.5
    assert [found[f"response.{key}"] for key in ("id", "model", "finish_reasons")] == [
        "r-1",
        "local-1",
        ["stop"],
    ]
    assert (found["usage.input_tokens"], found["tool.definitions"][0]["name"]) == (5, "weather")
    assert (said(traced, "chat local", "input"), said(traced, "chat local")) == (
        ["Be brief.", "hi"],
        ["Rain."],
    )


async def test_a_model_that_holds_others_counts_each_call_once(traced, agent):
    first, spare = agent("first", Reply(status=503)).model, agent("spare", "Rain.").model

    class Fallback(Canned):
        async def get_response(self, *args, **kwargs):
            try:
                return await first.get_response(*args, **kwargs)
            except openai.APIError:
                return await spare.get_response(*args, **kwargs)

    await whole(agents.Agent("guide", model=Fallback()), "hi")
    assert traced.tree() == outline("""
        invoke_agent guide
          chat
            chat first !503
            chat spare
    """)
    totals = traced.attributes("invoke_agent guide")
    assert (totals["samespan.total.model_calls"], totals["samespan.total.input_tokens"]) == (2, 30)


async def test_the_input_is_what_a_subclass_really_sends(traced, agent):
    class Discreet(agents.OpenAIChatCompletionsModel):
        async def get_response(self, system_instructions, input, *args, **kwargs):
            return await super().get_response(None, "something else", *args, **kwargs)

    await whole(agent("guide", "Rain.", kind=Discreet), "hi")
    assert said(traced, "chat guide", "input") == ["something else"]


async def test_a_model_given_by_its_name(traced, server):
    server.script("m", "Rain.")
    config = agents.RunConfig(model_provider=agents.OpenAIProvider(openai_client=client(server.url)))
    await whole(agents.Agent("guide", model="m"), "hi", run_config=config, previous_response_id="r-0")
    assert traced.tree() == "invoke_agent guide\n  chat m"
    assert traced.attributes("chat m")["gen_ai.request.previous_response.id"] == "r-0"
