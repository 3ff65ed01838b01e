"""How LlamaIndex departs from the scenarios."""

from ..expected import Such, agent, chat, said, tool
from ..scenarios.props import ANSWERED, ASKED, FORECAST

LACKS = {
    "agent_made_into_a_tool": "a class that makes a tool of an agent",
    "cache_hit": "a cache of replies",
    "fallback_model": "fallback models",
    "agent_retries_in_a_new_span": "retries by an agent",
    "refused_by_a_policy": "permissions for tools",
    "run_elsewhere": "tools that run elsewhere: a tool can only wait in its own code",
    "dashscope_*": "a client for this API: its own speaks DashScope's native one",
    "gemini_endings": "a reply that ends early: its client raises",
}

_WAITING = {"outcome": "paused", "has": {"samespan.pending_tools": ["weather"]}}
_PAUSED = agent(chat(), tool(**_WAITING), content={"input.messages": ASKED}, **_WAITING)


def _resumed(result):
    ran = tool(has={"tool.call.id": "m-call-1-1"}, content={"tool.call.result": result})
    return agent(ran, chat(), follows=0, content={"output.messages": ANSWERED})


_ASKS_INSIDE = "a tool asks from inside its own code, as with LangGraph's interrupt(), and then runs again"
_PRICE, _TEA = "mcp__kiosk__price", Such("the price", lambda text: said("tea costs 3") in text)

INSTEAD = {
    **dict.fromkeys(
        ("confirmed", "confirmed_on_an_agent_made_from_saved_state", "edited"),
        (_ASKS_INSIDE, _PAUSED, _resumed(FORECAST)),
    ),
    "rejected": (f"{_ASKS_INSIDE}; a refusal is only its result", _PAUSED, _resumed("Refused.")),
    "confirmed_twice": (
        _ASKS_INSIDE,
        _PAUSED,
        agent(tool(), chat(), tool(**_WAITING), follows=0, **_WAITING),
        agent(tool(has={"tool.call.id": "m-call-2-1"}), chat(), follows=3),
    ),
    "arguments_do_not_fit": (
        "it does not check the types of arguments",
        agent(chat(), tool(error="invalid_arguments"), chat(), tool(), chat()),
    ),
    "iteration_limit": (
        "it drops the last call, and asks once more with the tools off",
        agent(chat(), tool(), chat(), chat(), outcome="limit"),
    ),
    "exception_that_cannot_be_printed": (
        "its dispatcher prints the exception, and so replaces it",
        tool(error="RuntimeError"),
    ),
    "compressed_context": (
        "it writes the summary at the end of the long turn",
        agent(chat(), chat()),
        agent(chat(), content={"output.messages": ANSWERED}),
    ),
    "mcp_tools": (
        "it gives the model the repr of the server's whole result",
        agent(
            chat(),
            tool(name=_PRICE, content={"tool.call.result": _TEA}),
            chat(),
            tool(name=_PRICE, error="tool_error"),
            chat(),
        ),
    ),
    "structured_agent_answer": (
        "a second call puts the answer into the schema",
        agent(chat(has={"output.type": None}), chat(has={"output.type": "json"})),
    ),
}
DIFFERS = {
    "malformed_arguments": {
        "its client puts no arguments in their place": ["tool.call.arguments", "chat:output.messages"]
    },
    "handoff": {"the agents of an AgentWorkflow must have descriptions": ["agent.description"]},
}
