"""Runs with text in every shape that it is stored in, and what each search must find of them."""

import json

from samespan_analysis.model.source import Filter
from tests.analysis.builders import agent, chat, run, span, tool

FOUND = {
    'said "refund now"': ["quotes"],
    "C:\\temp": ["path"],
    "c:\\\\temp": [],
    "role": [],
    "assistant": [],
    "tool_call": [],
    "call_": [],
    "订单已发货": ["escaped"],
    "\\u8ba2": [],
    "ÉTÉ 😀": ["escaped"],
    "οδος": ["lines"],
    "first line second": ["lines"],
    "second other": [],
    "admin": ["arguments"],
    "90417.5": ["arguments"],
    "postcode": [],
    'a "stale" price': ["inner"],
    "warehouse": [],
    "cut off her": ["cut"],
    "[info] done, at last": ["plain"],
    '"in quotes"': ["plain"],
    "disk is full": ["status"],
    "no route to": ["event"],
    "oserror": ["status"],
    "frobnicate": [],
    "catcat": [],
    "flattened": ["other tool"],
    "100%_": ["path"],
    "%": ["path"],
    "dana-7": ["quotes"],
    "describes": [],
    "said \\": [],
    "n  second": [],
    "(at [last": [],
}


def runs():
    def said(role, *parts):
        return json.dumps([{"role": role, "parts": list(parts), "finish_reason": "stop"}])

    def text(content):
        return {"type": "text", "content": content}

    def sent(*parts, role="user"):
        return chat(0, 1, attrs={"gen_ai.input.messages": said(role, *parts)})

    call = {
        "type": "tool_call",
        "id": "call_1",
        "name": "f",
        "arguments": {"role": "admin", "postcode": 90417.5},
    }
    result = json.dumps({"warehouse": [json.dumps({"warehouse": 'a "stale" price'})]})
    raised = {"exception.message": "No route to host", "exception.stacktrace": "in frobnicate"}
    flattened = {"gen_ai.prompt.0.role": "assistant", "gen_ai.prompt.0.content": "Flattened"}
    steps = {
        "quotes": chat(0, 1, input='She said "refund now".', attrs={"user.id": "Dana-7"}),
        "path": tool("f", 0, 1, arguments={"path": "C:\\temp\\100%_done"}),
        "escaped": sent(text("订单已发货, été 😀")),
        "lines": sent(text("ΟΔΟΣ: first line\n  second"), text("other")),
        "arguments": sent(call, role="assistant"),
        "inner": sent({"type": "tool_call_response", "id": "call_1", "response": result}, role="tool"),
        "cut": chat(0, 1, attrs={"gen_ai.input.messages": said("user", text("It was\ncut off here"))[:-31]}),
        "plain": tool("f", 0, 1, chat(0, 1, input='"In quotes"'), result="[INFO] done, at last"),
        "status": tool("f", 0, 1, error="OSError", message="The disk is full"),
        "event": span("GET", 0, 1, events=[("exception", raised)]),
        "image": sent({"type": "blob", "content": "cat" * 100}),
        "other tool": chat(0, 1, attrs=flattened | {"gen_ai.tool.definitions": "describes"}),
    }
    return [run(agent(name, 0, 2, step)) for name, step in steps.items()]


def found(source, text):
    return source.values("agent", Filter(text=text))
