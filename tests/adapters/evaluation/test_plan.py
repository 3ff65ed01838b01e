import pytest

import samespan

TASK = {"id": 1, "input": "x"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": []}, "no tasks"),
        ({"tasks": TASK}, "must be a list"),
        ({"tasks": None}, "must be a list"),
        ({"tasks": [TASK, "y"]}, r"tasks\[1\] must be a mapping"),
        ({"tasks": [TASK, {"id": 2}]}, r"tasks\[1\] has no 'input'"),
        ({"tasks": [{"input": "x"}]}, r"tasks\[0\] has no 'id'"),
        ({"tasks": [{"id": None, "input": "x"}]}, "text or a whole number"),
        ({"tasks": [{"id": "", "input": "x"}]}, "text or a whole number"),
        ({"tasks": [TASK, {"id": "1", "input": "y"}]}, "two tasks have the id '1'"),
        ({"candidates": {}}, "no candidates"),
        ({"candidates": [str]}, "must map names to functions"),
        ({"candidates": {"": str}}, "a candidate's name"),
        ({"candidates": {"c": "gpt"}}, r"'c' must be a function that takes \(input\)"),
        ({"scorers": {"s": lambda output: 1}}, r"'s' must be a function that takes \(task, output\)"),
        ({"repeats": 0}, "repeats must be"),
        ({"concurrency": 1.5}, "concurrency must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"timeout": float("nan")}, "timeout must be"),
    ],
)
async def test_bad_input_is_refused_before_anything_runs(change, message):
    ran = []
    arguments = {"tasks": [TASK], "candidates": {"c": ran.append}, **change}
    with pytest.raises(ValueError, match=message):
        samespan.evaluate(**arguments)
    with pytest.raises(ValueError, match=message):
        await samespan.aevaluate(**arguments)
    assert not ran
