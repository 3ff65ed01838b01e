"""A WebSocket whose trace holds several runs, beside a health probe."""

from tests.analysis.builders import agent, chat, run, score, span, tool, write, write_scores

SOCKET, PROBE = "c" * 32, "d" * 32
TURNS = [f"{number:016x}" for number in (0xA1, 0xA2, 0xA3)]
RUN_IDS = [f"{SOCKET}-{turn}" for turn in TURNS]
EXPLANATION = "It named <b>Oslo</b>, [not](https://example.invalid) Bergen."


def write_chat(path):
    """Turns of 100 ms. The first pauses, the second resumes it and is wrong, and the third is cancelled."""
    streamed = {"gen_ai.response.time_to_first_chunk": 0.02}
    turns = [
        agent("support", 1000, 1100, chat(1010, 1090, attrs=streamed), span_id=TURNS[0], outcome="paused"),
        agent(
            "support",
            2000,
            2100,
            tool("lookup", 2000, 2030, span("feedback", 62_100, 62_110), error="KeyError"),
            chat(2030, 2100),
            span_id=TURNS[1],
            links=[(SOCKET, TURNS[0])],
        ),
        agent("support", 3000, 3100, chat(3000, 3100, tokens=None), span_id=TURNS[2], outcome="cancelled"),
    ]
    spans = run(span("WS /chat", 0, 70_000, *turns), trace_id=SOCKET)
    write(path, spans, run(span("GET /health", 0, 1), trace_id=PROBE))
    first, second, third = ([one["spanId"] for one in spans].index(turn) for turn in TURNS)
    return write_scores(
        path,
        score(spans, "correct", 1.0, of=first),
        score(spans, "correct", 1.0, of=second, at=4000),
        score(spans, "correct", 0.0, of=second, at=5000, explanation=EXPLANATION),
        score(spans, "tone", "rude", of=third),
    )
