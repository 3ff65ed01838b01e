"""How Microsoft Agent Framework departs from the scenarios."""

from ..drivers import is_older
from ..expected import agent, chat, tool

LACKS = {
    "uninstrumented_between_turns": "silence when untraced: it then makes spans of its own again",
    "stream_stepped_by_many_tasks": "such streams when untraced: its own tracing then raises",
    "cache_hit": "a cache of replies",
    "memory": "an interface for memories",
    "edited": "edits of a call that waits for approval",
    **dict.fromkeys(("dashscope_*", "deepseek_*"), "a client for this API"),
}
INSTEAD = {
    "iteration_limit": (
        "it asks once more, with the tools off",
        agent(*[chat(), tool()] * 2, chat(), outcome="limit"),
    ),
    "agent_made_into_a_tool": (
        "an agent that is a tool always streams",
        agent(
            chat(),
            tool(
                agent(chat(model="expert-m", has={"request.stream": True}), name="expert"),
                name="expert",
                has={"transfer.mode": "return_to_caller", "transfer.target.name": "expert"},
            ),
            chat(),
        ),
    ),
}
DIFFERS = {"handoff": {"the result of its handoff tool is fixed": ["tool.call.result"]}}

if is_older("agent-framework-core", "1.22"):
    INSTEAD["exception_that_cannot_be_printed"] = (
        "it prints the exception, which raises another",
        tool(error="RuntimeError"),
    )
if is_older("agent-framework-openai", "1.14.4"):
    LACKS["text_beside_a_tool_call"] = "one message for both: its client sends two"
