"""A day of a support bot, in which Dana got a wrong answer at 3 pm, Shanghai time."""

from tests.analysis.builders import agent, chat, run, tool

HOUR_MS = 3_600_000
THREE_PM_MS = 10 * HOUR_MS + 33 * 60_000 + 20_000
"""After `T0`. It is 2026-05-29 15:00:00 +08:00."""
WRONG_ID = "d" * 32
QUESTION, STALE = 'I said "refund now"', "policy of 2019"


def turn(at, *, user="lee", tenant="acme", question="Where is my parcel?", result="on its way", **more):
    steps = chat(0, 40, input=question), tool("lookup", 40, 60, result=result)
    root = agent("support", 0, 100, *steps, input=question, output="Sorry.", error=more.pop("error", None))
    return run(root, at=at, attrs={"user.id": user, "tenant": tenant}, **more)


def day():
    """Thirty runs, one every 20 minutes from 10:10, of which every tenth fails, and Dana's."""
    first = THREE_PM_MS - 5 * HOUR_MS + 600_000
    usual = [turn(first + n * 1_200_000, error=None if n % 10 else "Timeout") for n in range(30)]
    about = {"user": "dana", "tenant": "=globex", "question": QUESTION, "result": STALE}
    return [*usual, turn(THREE_PM_MS + 120_000, session="chat 7", trace_id=WRONG_ID, **about)]
