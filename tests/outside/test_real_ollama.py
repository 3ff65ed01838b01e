"""A real Ollama with a tiny model, through its four APIs. Each span's counts must be the client's."""

import json
import os
import subprocess
from unittest import mock

import pytest

import samespan
from tests.outside.servers import free_port, started

PROGRAM = os.environ.get("SAMESPAN_TEST_OLLAMA")
pytestmark = [pytest.mark.skipif(not PROGRAM, reason="run `tox -e real-ollama`"), pytest.mark.timeout(1800)]

WEIGHTS, MODEL, LIMIT = "HuggingFaceTB/SmolLM2-135M-Instruct", "smol", 3
QUESTION = "Name a colour."
CHAT = {"messages": [{"role": "user", "content": QUESTION}], "max_tokens": LIMIT}
RESPONSES = {"input": QUESTION, "max_output_tokens": LIMIT}
COUNT_NAMES = (
    ("prompt_eval_count", "eval_count"),
    ("prompt_tokens", "completion_tokens"),
    ("input_tokens", "output_tokens"),
)


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    from huggingface_hub import snapshot_download

    home, url = tmp_path_factory.mktemp("ollama"), f"http://127.0.0.1:{free_port()}"
    files = ["*.json", "merges.txt", "model.safetensors"]
    snapshot_download(WEIGHTS, allow_patterns=files, ignore_patterns="*/*", local_dir=home / "weights")
    # With more threads than free cores, each token takes many seconds.
    (home / "Modelfile").write_text(f"FROM {home / 'weights'}\nPARAMETER num_thread 1\n")
    settings = {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": url,
        "OLLAMA_NO_CLOUD": "1",
    }
    with (
        started([PROGRAM, "serve"], url, home / "server.log", **settings),
        # Where LiteLLM asks about a model, to price a call.
        mock.patch.dict(os.environ, OLLAMA_API_BASE=url),
    ):
        subprocess.run([PROGRAM, "create", MODEL], cwd=home, env=os.environ | settings, check=True)
        yield url


def counted(stream):
    return {"stream": True, "stream_options": {"include_usage": True}} if stream else {}


async def ollama_own(origin, stream):
    from ollama import Client

    return Client(origin).chat(MODEL, CHAT["messages"], options={"num_predict": LIMIT}, stream=stream)


async def openai_chat(origin, stream):
    from openai import OpenAI

    client = OpenAI(base_url=f"{origin}/v1", api_key="none")
    return client.chat.completions.create(model=MODEL, **CHAT, **counted(stream))


async def openai_responses(origin, stream):
    from openai import OpenAI

    client = OpenAI(base_url=f"{origin}/v1", api_key="none")
    return client.responses.create(model=MODEL, **RESPONSES, stream=stream)


async def anthropic_messages(origin, stream):
    from anthropic import Anthropic

    return Anthropic(base_url=origin, api_key="none").messages.create(model=MODEL, **CHAT, stream=stream)


async def litellm_own(origin, stream):
    from litellm import completion

    return completion(f"ollama_chat/{MODEL}", api_base=origin, **CHAT, **counted(stream))


async def litellm_chat(origin, stream):
    from litellm import completion

    return completion(f"openai/{MODEL}", api_base=f"{origin}/v1", api_key="none", **CHAT, **counted(stream))


async def litellm_responses(origin, stream):
    import litellm

    # Otherwise LiteLLM asks for a whole reply from a model that it does not know, and cuts that up.
    litellm.register_model(
        {f"openai/{MODEL}": {"litellm_provider": "openai", "supports_native_streaming": True}}
    )
    where = {"model": f"openai/{MODEL}", "api_base": f"{origin}/v1", "api_key": "none"}
    return litellm.responses(**where, **RESPONSES, stream=stream)


async def litellm_messages(origin, stream):
    import litellm

    where = {"model": f"anthropic/{MODEL}", "api_base": origin, "api_key": "none"}
    reply = await litellm.anthropic.messages.acreate(**where, **CHAT, stream=stream)
    if not stream:
        return reply
    lines = b"".join([piece async for piece in reply]).splitlines()
    return [json.loads(line.removeprefix(b"data:")) for line in lines if line.startswith(b"data:")]


def counts_in(piece):
    """The input and output tokens in a reply or an event, wherever its API has them."""
    data = piece if isinstance(piece, dict) else piece.model_dump(warnings=False)
    usage = (data.get("response") or data).get("usage") or data
    return next(
        ((usage[sent], usage[received]) for sent, received in COUNT_NAMES if usage.get(received)), None
    )


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "ask",
    [
        *(ollama_own, openai_chat, openai_responses, anthropic_messages),
        *(litellm_own, litellm_chat, litellm_responses, litellm_messages),
    ],
)
async def test_the_spans_counts_are_the_clients(origin, telemetry, ask, stream):
    samespan.instrument_model_clients()
    reply = await ask(origin, stream)
    *_, got = filter(None, map(counts_in, reply if stream else [reply]))
    assert telemetry.tree() == f"chat {MODEL}"
    found = telemetry.attributes(f"chat {MODEL}")
    assert (found["gen_ai.usage.input_tokens"], found["gen_ai.usage.output_tokens"]) == got
    assert min(got) > 0
    assert ("gen_ai.response.time_to_first_chunk" in found) == stream
