"""Compares a suite's runs without samespan ("off") and with it ("on").

A test that differs between the two whole runs is repeated both ways. Then, for each of its outcome, logs and
warnings:

- A line that is more frequent in every run of one side than in any run of the other is a difference.
- Otherwise, if the runs without samespan disagree among themselves, the test varies by itself. That is
  listed, and is no failure.
- Otherwise only some runs with samespan differed. That fails too: it is a race, or needs the earlier tests.

A span that the whole run left open is always a failure, and so is a difference outside any test.
"""

import re
from collections import Counter
from dataclasses import dataclass

REPEATS = 3
ASPECTS = ("outcome", "logs", "warnings", "open spans")
# The only excuses, each for one test's outcome and for a change that is allowed.
INTENDED = {
    "tests/test_runtime.py::test_register_receives_publish": "AutoGen's built-in spans are switched off",
    "tests/test_deprecation.py::test_step_timeout_sync_deprecation": "a warning names another caller",
}
# LangSmith's uploader logs from its own thread, during whichever test runs then.
_COUNTED_FOR_THE_WHOLE_RUN = "langsmith.client WARNING "
_NEW_IN_EACH_RUN = {
    "<uuid>": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32}\b",
    "<address>": r"0x[0-9a-f]{6,}|id='\d+'",
    "<time>": r"\d{4}-\d\d-\d\d[T ][\d:.]+|datetime\.datetime\([\d, ]+",
    "<task>": r"Task-\d+",
    "<folder>": r"/pytest-\d+|/tmp\w{8}\b",
}


@dataclass(frozen=True)
class Finding:
    test: str
    aspect: str
    verdict: str
    """`differs`, `differs sometimes`, `varies by itself` or `intended: REASON`."""
    lines: tuple[str, ...]

    @property
    def fails(self):
        return self.verdict.startswith("differs")


def compare(suite, off, on):
    """The findings for two whole runs of a suite."""
    suspects = {
        test
        for test in off["tests"].keys() | on["tests"].keys() | {""}
        if any(_lines(off, test, aspect) != _lines(on, test, aspect) for aspect in ASPECTS)
    }
    repeated = suspects - {""}
    runs_off, runs_on = [off], [on]
    for number in range(REPEATS if repeated else 0):
        runs_off.append(suite.run(f"off-{number + 1}", traced=False, only=repeated))
        runs_on.append(suite.run(f"on-{number + 1}", traced=True, only=repeated))
    return [
        _judge(test, aspect, *((runs_off, runs_on) if test in repeated else ([off], [on])))
        for test in sorted(suspects)
        for aspect in ASPECTS
        if _lines(off, test, aspect) != _lines(on, test, aspect)
    ]


def _lines(run, test, aspect):
    """What a test did. The test `""` is what belongs to none."""
    own = run["tests"].get(test, {}).get(aspect, ())
    lines = [line for line in own if not line.startswith(_COUNTED_FOR_THE_WHOLE_RUN)]
    if not test:
        every = (line for seen in run["tests"].values() for line in seen.get(aspect, ()))
        lines += [line for line in every if line.startswith(_COUNTED_FOR_THE_WHOLE_RUN)]
    return Counter(map(_normalize, lines))


def _normalize(line):
    for placeholder, pattern in _NEW_IN_EACH_RUN.items():
        line = re.sub(pattern, placeholder, line)
    return line


def _judge(test, aspect, runs_off, runs_on):
    off, on = ([_lines(run, test, aspect) for run in runs] for runs in (runs_off, runs_on))
    counts = {
        line: ([run[line] for run in off], [run[line] for run in on])
        for line in sorted(off[0] | on[0])
        if off[0][line] != on[0][line]
    }
    if steady := {line: (a, b) for line, (a, b) in counts.items() if max(a) < min(b) or max(b) < min(a)}:
        reason = INTENDED.get(test) if aspect == "outcome" else None
        verdict, counts = f"intended: {reason}" if reason else "differs", steady
    elif any(run != off[0] for run in off):
        verdict = "varies by itself"
    else:
        verdict = "differs sometimes"
    return Finding(
        test, aspect, verdict, tuple(f"off {a}, on {b}: {line}" for line, (a, b) in counts.items())
    )
