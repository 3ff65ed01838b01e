"""How the OpenAI Agents SDK departs from the scenarios."""

from ..drivers import is_older
from ..expected import agent, chat

LACKS = {
    **dict.fromkeys(
        ("*embeddings*", "retrieval_inside_a_tool", "memory"), "embeddings, retrievers and memories"
    ),
    "compressed_context": "a summary that the model writes",
    "fallback_model": "fallback models",
    "cache_hit": "a cache of replies",
    "edited": "a way to change a call's arguments at its approval",
    "run_elsewhere": "tools whose results come from outside",
    "arguments_that_are_not_data": "a call with objects: a tool takes JSON text",
    **dict.fromkeys(
        ("relay", "steps", "team_streamed", "team_inside_a_team", "parallel_branches"),
        "teams with a fixed order: an agent runs only if a model hands off to it",
    ),
    **dict.fromkeys(("dashscope_*", "gemini_*", "ollama_*"), "a client for this API"),
}
if is_older("openai-agents", "0.17.4"):
    LACKS |= dict.fromkeys(
        ("unknown_tool", "endless_tool_name"), "a way to tell the model of an unknown tool"
    )


def _refused(reason):
    has = {"response.finish_reasons": [reason], "usage.input_tokens": 30}
    return chat(error="ModelBehaviorError", has=has)


INSTEAD = {}
if not is_older("openai-agents", "0.22.1"):
    INSTEAD["empty_answer"] = (
        "it raises if a reply is cut before its first word",
        agent(_refused("length"), error="ModelBehaviorError"),
    )
if not is_older("openai-agents", "0.22"):
    INSTEAD["responses_endings"] = (
        "it raises on an incomplete response",
        _refused("length"),
        _refused("content_filter"),
        chat(error="400"),
    )
DIFFERS = {"handoff": {"it has its own words for the transfer": ["tool.call.result"]}}
