"""The words in which a scenario says what it expects.

An attribute's key is written without `gen_ai.` where it has no other prefix, and `None` means absent.
"""

from dataclasses import dataclass, field

MARK = "PSST"
_OTHER_PREFIXES = ("samespan.", "server.", "session.", "user.", "error.", "app.")


def said(words):
    """User text, marked so that a leak shows. No line of code that a stack trace quotes has the mark."""
    return f"{MARK} {words}"


def full_key(key):
    return key if key.startswith(_OTHER_PREFIXES) else f"gen_ai.{key}"


class Such:
    """Equal to any value that passes the test."""

    def __init__(self, description, test):
        self.description, self.test = description, test

    def __eq__(self, other):
        try:
            return other is not None and bool(self.test(other))
        except (LookupError, TypeError):
            return False

    def __repr__(self):
        return f"<{self.description}>"


PRESENT = Such("any value", lambda value: True)


@dataclass
class Expected:
    """
    `label` is as `tests.support.telemetry.label` draws it. `has` holds in every mode, and `content` when
    content is on. `follows` is the line, from 0, of the drawn trees that has the span that this one links to.
    """

    label: str
    children: tuple = ()
    has: dict = field(default_factory=dict)
    content: dict = field(default_factory=dict)
    follows: int | None = None


def span(name, *children, error=None, outcome=None, **more):
    label = name + (f" !{error}" if error else "") + (f" ~{outcome}" if outcome else "")
    return Expected(label, children, **more)


def workflow(*children, name="desk", **more):
    return span(f"invoke_workflow {name}" if name else "invoke_workflow", *children, **more)


def step(name, *children, **more):
    return span(f"step {name}", *children, **more)


def agent(*children, name="guide", **more):
    return span(f"invoke_agent {name}", *children, **more)


def chat(*children, model="m", **more):
    return span(f"chat {model}", *children, **more)


def tool(*children, name="weather", **more):
    return span(f"execute_tool {name}", *children, **more)


def text(content):
    return {"type": "text", "content": content}


def reasoning(content):
    return {"type": "reasoning", "content": content}


def message(role, *parts, **fields):
    return {"role": role, "parts": [text(p) if isinstance(p, str) else p for p in parts], **fields}


def answer(*parts, finish="stop"):
    """The value of `output.messages`."""
    return [message("assistant", *parts, finish_reason=finish)]


def tool_call(call_id, name, arguments):
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def tool_result(call_id, response):
    return {"type": "tool_call_response", "id": call_id, "response": response}
