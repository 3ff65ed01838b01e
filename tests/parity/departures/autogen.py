"""How AutoGen departs from the scenarios."""

from ..expected import agent, chat, tool

LACKS = {
    "uninstrumented_between_turns": "silence when untraced: it then makes spans of its own again",
    "image_by_signed_url": "images by address",
    "*embeddings*": "embeddings",
    "retrieval_inside_a_tool": "retrievers",
    "compressed_context": "a summary of the history",
    "fallback_model": "fallback models",
    "agent_retries_in_a_new_span": "retries by an agent",
    **dict.fromkeys(
        ("confirmed*", "rejected", "edited", "run_elsewhere", "refused_by_a_policy"), "approval of tool calls"
    ),
    **dict.fromkeys(("responses_*", "dashscope_*", "deepseek_*", "gemini_*"), "a client for this API"),
    **dict.fromkeys(
        ("conversation_of_the_framework", "inner_agent_joins_the_conversation"), "a conversation id"
    ),
}
INSTEAD = {
    "endless_tool_name": (
        "its client cuts the name",
        agent(chat(), tool(name="x" * 64, error="tool_not_found"), chat()),
    )
}
