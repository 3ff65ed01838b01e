"""Runs a toy agent. Install the two packages beside this file first."""

from toy import Agent, Model, Tool

import samespan


def weather(city: str) -> str:
    """Give the weather in a city."""
    return {"Oslo": "It rains."}[city]


samespan.instrument(capture_content=True)
samespan.record("traces/")
agent = Agent("scout", Model(), [Tool(weather)])
for question in ("weather in Oslo", "weather in Atlantis", "tides in Oslo"):
    *_, answer = agent.stream(question, chat_id="chat-1")
    print(answer.text)
