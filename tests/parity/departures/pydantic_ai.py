"""How Pydantic AI departs from the scenarios."""

from ..drivers import is_older
from ..expected import agent, chat, tool

LACKS = {
    "cache_hit": "a cache of replies",
    "retrieval_inside_a_tool": "retrievers",
    "memory": "memories",
    "agent_made_into_a_tool": "agents as tools: a program delegates in a tool of its own",
    "handoff": "handoffs: a program passes control in code of its own",
    "results_that_are_not_json": "a way to send such a result: it raises, with no tracing too",
    **dict.fromkeys(
        ("ollama_whole", "ollama_streamed", "ollama_endings", "ollama_stream_closed_early"),
        "a client for Ollama's own API: it uses the one like OpenAI's",
    ),
}
if is_older("pydantic-ai-slim", "2.61"):
    LACKS["finish_reasons"] = "tolerance for a finish reason that it does not know"

_NO_ANSWER = "UnexpectedModelBehavior" if is_older("pydantic-ai-slim", "2.68") else "OutputTokenLimitExceeded"
INSTEAD = {
    "iteration_limit": (
        "it raises",
        agent(chat(), tool(), chat(), tool(), error="UsageLimitExceeded", outcome="limit"),
    ),
    "empty_answer": ("it raises", agent(chat(), error=_NO_ANSWER)),
}
