import samespan
from tests.support import outline

TASKS = [{"id": name, "input": number} for number, name in enumerate("abcd")]


def call_model(**tokens):
    with samespan.model_call("m") as call:
        call.record(**tokens)


def test_the_table():
    def careful(number):
        call_model(input_tokens=1000 * number, output_tokens=3)
        return number

    def hasty(number):
        call_model(**{"input_tokens": 10, "output_tokens": 1} if number else {})
        if number == 3:
            raise ValueError("\x1b[2Jtoo\nhard")
        return 0

    def judge(task, output):
        call_model(input_tokens=50, output_tokens=1)
        return "even" if 2 // output == 1 else "odd"

    scorers = {"correct": lambda task, output: output == task["input"], "kind": judge}
    result = samespan.evaluate(TASKS, {"careful": careful, "草率": hasty}, scorers)
    for one in result.tries:
        object.__setattr__(one, "seconds", 0.25)
    table = r"""
        candidate  tries  failed  correct               kind  seconds  model calls  tool calls  input tokens  output tokens
        careful        4       0     1.00  odd (2), even (1)    0.250          1.0         0.0       1,500.0            3.0
        草率           4       1     0.25            unknown    0.250          1.0         0.0          10.0            1.0
        Figures are means for one try.
        Tokens leave out 1 try in which a model call reported none.
        草率 failed in 1 try, first on d: ValueError: \x1b[2Jtoo\nhard
        The scorer kind gave no score in 4 tries, first on a: ZeroDivisionError: integer division or modulo by zero
        Not included: the scorers' own model calls (7), with 350 input and 7 output tokens.
    """  # noqa: E501
    assert str(result) == repr(result) == outline(table)
    assert result.scores == {"careful": {"correct": 1}, "草率": {"correct": 0.25}}


def test_calls_that_nothing_traced_are_not_shown_as_0():
    shown = str(samespan.evaluate(TASKS, {"c": str}))
    assert shown.split()[:5] == ["candidate", "tries", "failed", "seconds", "c"]
    assert "samespan.instrument()" in shown
