"""Runs that the tests of the views share."""

from tests.analysis.builders import agent, chat, run, span, tool, workflow, write

TEAM_ID, FAILED_ID, HOSTILE_ID, PRIVATE_ID, LARGE_ID = (digit * 32 for digit in "abcde")
FRAMEWORKS = ("agentscope", "autogen", "langchain")

FORECAST = "杭州明天多云转小雨，最高气温二十二度，出门请带伞。"
NOTES = "Tomorrow is cloudy with light rain in Hangzhou, so plan the museum for the afternoon."
SECRET = "tangerine-4471"

# Markup for each language that a report is written in. `.invalid` never resolves.
HOSTILE = (
    "</script><script>window.hacked=1</script><!--<img src=x onerror=window.hacked=1>\"'&amp;"
    "</text></svg><svg onload=window.hacked=1>{{7*7}} | **b** [l](javascript:window.hacked=1) `c` $x$"
    '![i](https://bad.invalid/i.png)\n```\n# h\n"]; click n0 "https://bad.invalid"'
    "\n%%{init: {}}%%\u2028\u202e\x1b[2J"
)


def message(role, *parts, name=None):
    parts = [{"type": "text", "content": part} if isinstance(part, str) else part for part in parts]
    return {"role": role, "parts": parts, "name": name}


def call(name, call_id, arguments):
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def response(call_id, text):
    return message("tool", {"type": "tool_call_response", "id": call_id, "response": text})


def team(trace_id=TEAM_ID, **more):
    """A researcher calls two tools at once and hands off to a writer."""
    question = message("user", "Plan a day in Hangzhou.")
    thought = {"type": "reasoning", "content": "I need the weather first."}
    asks = message("assistant", thought, call("weather", "c1", {"city": "杭州"}), call("hours", "c2", {}))
    history = [question, asks, response("c1", FORECAST), response("c2", "9 to 17")]
    transfer = {"gen_ai.transfer.mode": "pass_control", "gen_ai.transfer.target.name": "writer"}
    researcher = agent(
        "researcher",
        0,
        700,
        chat(0, 200, input=[question], output=[asks]),
        tool("weather", 200, 500, call_id="c1", arguments={"city": "杭州"}, result=FORECAST),
        tool("hours", 200, 300, call_id="c2", arguments={}, result="9 to 17"),
        chat(500, 690, input=history, output=NOTES),
        tool("transfer_to_writer", 690, 700, attrs=transfer),
        input=[question],
        output=NOTES,
    )
    answer = "Go to the lake early, then to the museum."
    writer = agent(
        "writer", 700, 1000, chat(700, 990, input=NOTES, output=answer), input=NOTES, output=answer
    )
    return run(workflow("trip", 0, 1000, researcher, writer), trace_id=trace_id, **more)


def failed(**more):
    """Recorded without content."""
    steps = chat(0, 50), tool("charge", 50, 80, error="ConnectionError")
    return run(agent("cashier", 0, 90, *steps, error="ConnectionError"), trace_id=FAILED_ID, **more)


def plain(number, **more):
    """The frameworks take turns, and each is clearly slower than the one before."""
    took = 100 * (1 + number % 3) + number % 7
    turn = agent("helper", 0, took + 10, chat(5, took))
    session, task = f"s{number // 3}", {"task": f"task-{number // 3}"}
    return run(
        turn, at=-1000 * (number + 1), framework=FRAMEWORKS[number % 3], session=session, attrs=task, **more
    )


def hostile():
    """Every field that takes text has markup in it."""
    bad = HOSTILE
    parts = [
        bad,
        {"type": "reasoning", "content": bad},
        call(bad, bad, {bad: bad}),
        {"type": "uri", "modality": "image", "uri": "https://bad.invalid/a.png", "mime_type": bad},
        {"type": "blob", "modality": "image", "mime_type": "image/svg+xml", "content": "PHN2Zy8+"},
        {"type": bad, bad: bad},
    ]
    said = {"input": [message(bad, *parts, name=bad)], "output": [message("assistant", *parts)]}
    failure = {
        "error": bad,
        "message": bad,
        "events": [(bad, {bad: bad}), ("exception", {"exception.message": bad})],
    }
    transfer = {"gen_ai.transfer.mode": "pass_control", "gen_ai.transfer.target.name": f"to {bad}"}
    steps = (
        chat(0, 10, model=bad, **said),
        tool(bad, 10, 20, call_id=bad, arguments={bad: bad}, result=bad),
        tool("__proto__", 20, 25, attrs=transfer),
        span(bad, 25, 30, attrs={"samespan.outcome": bad}),
        tool(bad, 30, 40, arguments=bad, **failure),
    )
    root = workflow(f"team {bad}", 0, 50, agent(bad, 0, 45, *steps, **said, **failure), **failure)
    return run(root, trace_id=HOSTILE_ID, framework=bad, session=bad, attrs={bad: bad, "__proto__": bad})


def private():
    """`SECRET` is in every place that can hold content, under our names and under other tools'."""
    keys = (
        *("input.value", "output.value", "llm.input_messages.0.message.content", "gen_ai.prompt.0.content"),
        *("gen_ai.agent.description", "gen_ai.tool.description", "gen_ai.request.stop_sequences"),
        *("gen_ai.retrieval.query.text", "gen_ai.usage.note", "user.id", "url.full", "never.seen.before"),
    )
    attrs = {**dict.fromkeys(keys, SECRET), f"key.{SECRET}": 1}
    exception = {"exception.type": "KeyError", "exception.message": SECRET, "exception.stacktrace": SECRET}
    failure = {"error": "KeyError", "message": SECRET, "events": [("exception", exception), (SECRET, {})]}
    steps = (
        chat(0, 10, input=SECRET, output=SECRET),
        tool("lookup", 10, 20, arguments={"q": SECRET}, **failure),
    )
    return run(agent("clerk", 0, 30, *steps, input=SECRET, **failure), trace_id=PRIVATE_ID, attrs=attrs)


def guesses():
    """Six runs that guess and fail, and six that look it up and succeed."""
    bad = [run(agent("quiz", 0, 9, tool("guess", 0, 5), error="Wrong"), at=n) for n in range(6)]
    return bad + [run(agent("quiz", 0, 9, tool("find", 0, 5)), at=n, framework="autogen") for n in range(6)]


def large(spans=5000):
    def turn(number):
        at, text = number * 100, f"step {number} of a long piece of work"
        calls = [
            tool(f"tool{(number + i) % 60}", at + 40, at + 90, arguments=[number, i], result=text)
            for i in range(3)
        ]
        return agent(f"agent{number % 12}", at, at + 100, chat(at, at + 40, input=text, output=text), *calls)

    turns = [turn(number) for number in range(spans // 5)]
    return run(workflow("marathon", 0, len(turns) * 100, *turns), trace_id=LARGE_ID)


def write_shop(folder):
    """33 runs: ten plain ones in each framework, and the team, failed and private ones."""
    write(folder / "shop.jsonl", team(session="trip"), failed(at=2000), private(), *map(plain, range(30)))
    return folder


ADDRESS, PHONE = "dana.k@example.com", "14155552671"


def personal():
    """Three runs whose names hold an address or a phone number. Two are of one session."""

    def turn(who):
        steps = chat(0, 5, model=f"tuned-{who}"), tool(f"mail {who}", 5, 8, call_id=who, error=f"No {who}")
        named = {"gen_ai.transfer.target.name": who, "gen_ai.response.finish_reasons": [who]}
        return span(f"GET /users/{who}", 0, 10, agent(f"helper of {who}", 0, 9, *steps, attrs=named))

    return [
        run(turn(who), session=f"chat:{who}", framework=f"fw {who}", attrs={"session.id": int(PHONE)}, at=at)
        for at, who in enumerate((ADDRESS, ADDRESS, f"+{PHONE}"))
    ]
