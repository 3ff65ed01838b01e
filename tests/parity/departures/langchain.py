"""How LangChain departs from the scenarios."""

from ..expected import agent, chat

LACKS = {"described_agent": "an agent's description", "dashscope_*": "a client for DashScope"}
INSTEAD = {"malformed_arguments": ("it discards the call unparsed", agent(chat()))}
