"""Conversations and odd trees for these tests, on top of `tests.analysis.builders`."""

from hypothesis import strategies as st

from tests.analysis.builders import agent, chat, run, span, tool, trace_of


def text(role, words):
    return {"role": role, "parts": [{"type": "text", "content": words}]}


def asks(name, arguments, call_id):
    part = {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
    return {"role": "assistant", "parts": [part]}


def answers(result, call_id):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]}


def turn(*calls, name="guide", task="Plan a trip.", answer="Go.", at=0, ids=None, content=True, **more):
    """An agent that makes each call (tool, arguments, result) and then answers. A step takes 10 ms."""

    def kept(**values):
        return values if content else {}

    history, steps, now = [text("user", task)], [], at
    for number, (tool_name, arguments, result) in enumerate(calls):
        call_id = ids[number] if ids else f"{name}-{at}-{number}"
        request = asks(tool_name, arguments, call_id)
        steps.append(chat(now, now + 10, **kept(input=history, output=[request])))
        steps.append(
            tool(tool_name, now + 10, now + 20, call_id=call_id, **kept(arguments=arguments, result=result))
        )
        history, now = [*history[-20:], request, answers(result, call_id)], now + 20
    steps.append(chat(now, now + 10, **kept(input=history, output=answer)))
    return agent(name, at, now + 10, *steps, **kept(input=task, output=answer), **more)


def trace(*roots, **options):
    return trace_of(run(*roots, **options))


def at(one):
    """A span as its first word and its start in milliseconds, such as `chat@20`."""
    word = one.agent if one.kind == "agent" else one.tool or one.name.split()[0]
    return f"{word}@{(one.start_ns % 10**12) // 10**6}"


def tower(height, **more):
    node = tool("base", height, height + 1, **more)
    for level in reversed(range(height - 1)):
        node = agent(f"a{level % 7}", level, 2 * height - level, node, **more)
    return node


_JUNK = st.recursive(
    st.sampled_from([1, 2.5, True, "", "text", "tool_call", "tool_call_response", "c1", "[", "length"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["parts", "type", "id", "content", "arguments", "role"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)
_KEYS = [
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.system_instructions",
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.call.result",
    "gen_ai.retrieval.documents",
    "gen_ai.response.finish_reasons",
    "gen_ai.request.max_tokens",
]


@st.composite
def tangles(draw):
    """Unordered spans with missing and circular parents and links, ids used twice and odd content."""
    ids = st.integers(1, 10).map("{:016x}".format)
    spans = []
    for _ in range(draw(st.integers(1, 9))):
        start = draw(st.integers(0, 6))
        attrs = draw(st.dictionaries(st.sampled_from(_KEYS), _JUNK, max_size=2)) | {
            "gen_ai.operation.name": draw(
                st.sampled_from([None, "chat", "execute_tool", "invoke_agent", "retrieval"])
            ),
            "gen_ai.tool.call.id": "c1",
            "samespan.outcome": draw(st.sampled_from([None, None, None, "limit", "cancelled"])),
        }
        node = span(
            "step",
            start,
            start + draw(st.integers(-1, 6)),
            attrs=attrs,
            span_id=draw(ids),
            error=draw(st.sampled_from([None, None, "KeyError", "500"])),
            links=[("ab" * 16, target) for target in draw(st.lists(ids, max_size=2))],
        )
        spans.append(run(node, trace_id="ab" * 16)[0] | {"parentSpanId": draw(ids | st.just(""))})
    return spans
