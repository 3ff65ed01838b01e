"""Embeddings, retrieval, memory, compressed context and the tools of an MCP server."""

import sys
from pathlib import Path

import pytest

from tests.support import Reply

from ..expected import Such, agent, chat, said, span, tool
from ..recording import PORT
from ..scenario import scenario
from .props import ANSWER, ANSWERED, ERROR_WORDING, FORECAST, QUESTION, calling, use_one_tool


def _embeddings(**more):
    return span("embeddings e", **more)


def _embedded_by(provider):
    counts = {"embeddings.dimension.count": 4, "usage.input_tokens": 8}
    return _embeddings(
        has={"provider.name": provider, "response.model": "e-0613", "server.port": PORT, **counts}
    )


@scenario(_embedded_by("openai"))
async def embeddings(stage):
    assert await stage.embed(stage.embedder(stage.server.url, "e"), [QUESTION, ANSWER]) == [[0.5] * 4] * 2


@scenario(_embedded_by("ollama"))
async def ollama_embeddings(stage):
    assert await stage.embed(stage.embedder(stage.server.origin, "e", "ollama"), [QUESTION]) == [[0.5] * 4]


@scenario(_embeddings(error="400"))
async def embeddings_fail(stage):
    stage.server.script("e", Reply(status=400, error=said("too long")))
    with pytest.raises(Exception, match="too long"):
        await stage.embed(stage.embedder(stage.server.url, "e"), [QUESTION])


FOUND = {
    "retrieval.query.text": said("Oslo"),
    "retrieval.documents": [Such("the document", lambda document: document["id"] == "note-1")],
}


@scenario(
    _embeddings(),
    agent(chat(), tool(span("retrieval", _embeddings(), has={"retrieval.top_k": 2}, content=FOUND)), chat()),
    differs={"a LangChain retriever gives no scores": ["retrieval.documents"]},
)
async def retrieval_inside_a_tool(stage):
    search = await stage.library(stage.embedder(stage.server.url, "e"), {"note-1": FORECAST}, top_k=2)

    async def weather(city: str) -> str:
        """Tell the weather in a city."""
        (found,) = await search(city)
        return found

    await use_one_tool(stage, weather)


@scenario(
    span("create_memory"),
    span("search_memory", has={"memory.record.count": 1}, content={"memory.query.text": QUESTION}),
    differs={
        "LangGraph keeps documents by namespace and key, and AutoGen a list of texts": [
            "memory.records",
            "memory.record.id",
            "memory.store.id",
        ]
    },
)
async def memory(stage):
    notes = stage.memory()
    await stage.remember(notes, FORECAST)
    assert await stage.recall(notes, QUESTION) == [FORECAST]


SUMMARY = said("they talked about rain")
SUMMARY_FIELDS = (
    "task_overview",
    "current_state",
    "important_discoveries",
    "next_steps",
    "context_to_preserve",
)
SUMMARISED = {"input.messages": Such("a history with the summary", lambda found: SUMMARY in repr(found))}


@scenario(
    agent(chat()),
    agent(
        chat(),
        chat(content=SUMMARISED),
        has={"samespan.total.input_tokens": 60},
        content={"output.messages": ANSWERED},
    ),
    differs={
        "AgentScope has the summary written by a forced tool call, from its own prompt": [
            f"chat:{key}"
            for key in (
                "input.messages",
                "output.messages",
                "tool.definitions",
                "response.finish_reasons",
                "output.type",
            )
        ]
    },
)
async def compressed_context(stage):
    by_tool = calling("generate_structured_output", arguments=dict.fromkeys(SUMMARY_FIELDS, SUMMARY))
    summary = by_tool if stage.column == "agentscope" else SUMMARY
    model = stage.model(said("rain " * 2000), summary, ANSWER, context=4000)
    guide = stage.agent(model=model, remembers=True, compresses=True)
    await stage.ask(guide, QUESTION)
    assert await stage.ask(guide, QUESTION) == ANSWER


PRICE = "mcp__kiosk__price"


@scenario(
    agent(
        chat(),
        tool(
            name=PRICE,
            has={"tool.description": "Tell what an item costs.", "tool.call.id": "m-call-1-1"},
            content={"tool.call.arguments": {"item": said("tea")}, "tool.call.result": said("tea costs 3")},
        ),
        chat(),
        tool(name=PRICE, error="tool_error"),
        chat(),
    ),
    differs=ERROR_WORDING,
)
async def mcp_tools(stage):
    prefix = "" if stage.column == "agentscope" else PRICE.removesuffix("price")
    command = [sys.executable, str(Path(__file__).parents[1] / "mcp_server.py"), prefix]
    calls = [calling(PRICE, arguments={"item": said(item)}) for item in ("tea", "the moon")]
    async with stage.mcp_tools(command) as tools:
        assert await stage.ask(stage.agent(*calls, ANSWER, remote_tools=tools), QUESTION) == ANSWER
    assert said("tea costs 3") in repr(stage.server.requests[1].body)
