"""A support chat whose third answer rests on a stale result of the first turn, and a pause in a workflow."""

import json

from tests.analysis.builders import agent, chat, run, score, span, tool, workflow, write, write_scores
from tests.analysis.runs import call, message, response

SESSION = "shop/7?#% 客服"
TURNS = [digit * 32 for digit in "1234"]
PAUSED, FAILED_RESUMPTION, CUT = (digit * 32 for digit in "567")
STALE = json.dumps({"city": "杭州", "price": 149})
WRONG = "It costs 149 yuan."
LONG = "All terms apply. " * 100 + "The end."


def support_turns():
    """The last turn fails."""
    history, turns = [message("system", "Be brief.")], []
    talk = [("Look up the kettle.", LONG), ("yes", "Anything else?"), ("yes", WRONG), ("Thanks", None)]
    for number, (question, answer) in enumerate(talk):
        history.append(message("user", question))
        steps, error = [], None if answer else "429"
        if number == 0:
            asks = message("assistant", call("price", "c1", {"item": "kettle"}))
            steps.append(chat(0, 20, input=history, output=[asks]))
            steps.append(tool("price", 20, 40, call_id="c1", arguments={"item": "pot"}, result=STALE))
            history += [asks, response("c1", STALE)]
        steps.append(chat(40, 90, input=history, output=answer, error=error))
        history.append(message("assistant", answer or ""))
        turn = agent("support", 0, 100, *steps, input=question, output=answer, error=error)
        turns.append(run(turn, trace_id=TURNS[number], at=number * 60_000, session=SESSION))
    return turns


def pause_and_failed_resumption():
    """Neither has a session, and the link is between agents inside workflows."""
    waits = agent("clerk", 0, 10, chat(0, 10), outcome="paused")
    fails = tool("pay", 0, 5, error="Declined")
    goes_on = agent("clerk", 0, 10, fails, error="Declined", links=[(PAUSED, waits.span_id)])
    resumed = run(workflow("desk", 0, 10, goes_on, error="Declined"), trace_id=FAILED_RESUMPTION, at=9000)
    resumed[1]["links"][0]["attributes"] = [
        {"key": "samespan.link.type", "value": {"stringValue": "resumes"}}
    ]
    return run(workflow("desk", 0, 10, waits), trace_id=PAUSED), resumed


def cut_run():
    """Its input says how much is missing. Its output is as older releases wrote it."""
    given = [message("user", "Read this [1234 more characters]…") | {"omitted_before": 7}]
    flag = {"samespan.content.truncated": True}
    request = span("POST", 1, 99)
    return run(chat(0, 100, request, input=given, output="It says…", attrs=flag), trace_id=CUT)


def write_sessions(path):
    turns = support_turns()
    write(path, *turns, *pause_and_failed_resumption(), cut_run())
    return write_scores(path, score(turns[2], "correct", 0.0, at=200_000, explanation="The price is old."))
