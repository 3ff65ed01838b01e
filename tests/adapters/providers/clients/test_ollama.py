import pytest

from ..asking import ollama_client, short

pytestmark = pytest.mark.usefixtures("plain")


def test_embeddings(server, telemetry):
    ollama_client(server).embed("e", ["a", "b"])
    found = short(telemetry, "embeddings e")
    assert (found["usage.input_tokens"], found["embeddings.dimension.count"]) == (8, 4)


def test_generate_with_cached_tokens_and_a_level_of_thinking(server, telemetry):
    counts = {"prompt_eval_count": 50, "prompt_eval_cached_count": 40, "eval_count": 3}
    server.answer_with({"model": "m", "response": "Rain.", "done": True, "done_reason": "length", **counts})
    ollama_client(server).generate("m", "Weather?", system="Be brief.", think="high")
    found = short(telemetry, "text_completion m")
    assert [message["role"] for message in found["input.messages"]] == ["system", "user"]
    assert found["output.messages"][0]["parts"] == [{"type": "text", "content": "Rain."}]
    assert (found["usage.input_tokens"], found["usage.cache_read.input_tokens"]) == (50, 40)
    assert (found["request.reasoning.level"], found["response.finish_reasons"]) == ("high", ["length"])


def test_other_endpoints_get_no_span(server, telemetry):
    server.answer_with({"model_info": {}})
    ollama_client(server).show("m")
    assert server.requests and not telemetry.spans
