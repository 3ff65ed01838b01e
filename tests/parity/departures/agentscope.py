"""How AgentScope departs from the scenarios."""

from ..drivers import is_older
from ..expected import agent, answer, chat, message, tool, workflow
from ..scenarios.models import HAS_ADVICE
from ..scenarios.props import ASKED, FORECAST, OSLO

LACKS = {
    "described_agent": "an agent's description",
    "arguments_that_are_not_data": "a way to call a tool with anything but JSON",
    "memory": "a memory that code calls; its middlewares have tests of their own",
    "cache_hit": "a cache of replies",
    "azure_*": "a client for Azure",
    **dict.fromkeys(
        (
            "team_without_a_name",
            "parallel_branches",
            "handoff",
            "team_inside_a_team",
            "team_streamed",
            "steps",
        ),
        "teams of this shape; its pipelines have tests of their own",
    ),
}

_HANDS_ON = tool(name="GenerateStructuredOutput")
_CONSULTED = {"input.messages": [message("user", OSLO["city"])], "output.messages": answer(FORECAST)}
_DELEGATED = {"transfer.mode": "return_to_caller", "transfer.target.name": "expert"}

INSTEAD = {
    "malformed_arguments": (
        "it repairs the JSON",
        agent(chat(), tool(content={"tool.call.arguments": OSLO}), chat()),
    ),
    "structured_agent_answer": (
        "the model gives the answer by calling a built-in tool",
        agent(chat(), _HANDS_ON, content=HAS_ADVICE),
    ),
    "agent_made_into_a_tool": (
        "the leader of a team pauses while the member works",
        workflow(
            agent(chat(), outcome="paused"),
            agent(chat(model="expert-m"), name="expert", content=_CONSULTED),
            agent(tool(name="TeamAssign", has=_DELEGATED), chat(), follows=1),
            name=None,
        ),
    ),
    "relay": (
        "a step hands its result on by calling a built-in tool",
        workflow(
            agent(chat(model="scout-m"), tool(), chat(model="scout-m"), _HANDS_ON, name="scout"),
            agent(chat(model="writer-m"), _HANDS_ON, name="writer"),
            content={"input.messages": ASKED},
        ),
    ),
}
if not is_older("agentscope", "2.0.8"):
    INSTEAD["iteration_limit"] = (
        "it asks once more, with the tools off",
        agent(*[chat(), tool()] * 2, chat(), outcome="limit"),
    )
    INSTEAD["nan_in_the_arguments"] = (
        "it refuses NaN",
        agent(chat(), tool(error="invalid_arguments"), chat()),
    )
