"""The examples' script: a shop's support agent in three rules. It counts a word as a token."""

import itertools
import re

from .script import Call, Reply, Usage


def reply(request):
    messages = request["messages"]
    # AgentScope can follow the user's question with a note of its own.
    latest = list(itertools.takewhile(lambda message: message["role"] != "assistant", reversed(messages)))
    role = "user" if len(latest) == len(messages) else "tool"
    heard = " ".join(_text(message) for message in latest if message["role"] == role)
    text, calls = _decide(role, heard, may_go_on="at most one tool" not in _text(messages[0]))
    read = sum(len(_text(message).split()) for message in messages)
    written = len((text or f"{calls[0].name} {calls[0].json}").split())
    return Reply(text, calls, usage=Usage(read, written), model=request["model"])


def _decide(role, text, may_go_on):
    """The answer and the tool calls: look an order up, track a parcel if allowed, or else answer."""
    if role == "user" and (order := re.search(r"\b[A-Z]-\d+", text)):
        return None, [Call("find_order", {"order_id": order[0]})]
    if role == "tool" and may_go_on and (parcel := re.search(r"parcel (\w+)", text)):
        return None, [Call("track_parcel", {"parcel_id": parcel[1]})]
    return f"I looked it up. {text}" if role == "tool" else "I can find orders and track parcels.", []


def _text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else " ".join(part["text"] for part in content)
