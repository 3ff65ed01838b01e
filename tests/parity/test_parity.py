"""Every scenario against the contract, against the other columns and against its own untraced run."""

import json
import re

import pytest

from . import checks, scenarios  # noqa: F401 (importing the scenarios registers them)
from .checks import differences
from .drivers import FRAMEWORKS
from .recording import draw, record
from .scenario import SCENARIOS

pytestmark = pytest.mark.filterwarnings(
    "ignore:Resolved model mismatch", "ignore:Pydantic serializer warnings"
)

# AgentScope's prompt for a summary has the time of day, and LangChain's messages have random ids.
UNSTEADY = re.compile(r"The current time is [^.]+|\w{8}(-\w{4}){3}-\w{12}")
PLAYS = [(name, column) for name, scenario in SCENARIOS.items() for column in scenario.columns]


def _fail_on(faults, recording):
    if faults := list(dict.fromkeys(faults)):
        pytest.fail("\n".join([*faults[:12], f"in:\n{draw(recording.roots)[:1500]}"]), pytrace=False)


@pytest.mark.parametrize(
    ("name", "column", "mode"),
    [(name, column, mode) for name, column in PLAYS for mode in SCENARIOS[name].modes],
)
def test_contract(name, column, mode):
    recording = record(name, column, mode)
    _fail_on(checks.faults(recording), recording)


@pytest.mark.parametrize(
    ("name", "mode"),
    [(name, mode) for name, s in SCENARIOS.items() for mode in s.modes if len(s.comparable) > 1],
)
def test_identical(name, mode):
    recordings = []
    for column in SCENARIOS[name].comparable:
        try:
            recordings.append(record(name, column, mode))
        except pytest.skip.Exception:
            continue
    if len(recordings) < 2:
        pytest.skip("fewer than two columns can play this here")
    first, *others = recordings
    _fail_on((fault for other in others for fault in differences.between_columns(first, other)), first)


def _sent(recording):
    requests = [
        json.dumps([request.path, request.body], sort_keys=True) for request in recording.server.requests
    ]
    requests = [UNSTEADY.sub("", request) for request in requests]
    return sorted(requests) if recording.scenario.concurrent else requests


@pytest.mark.parametrize(
    ("name", "column"),
    [(name, column) for name, column in PLAYS if column in FRAMEWORKS and SCENARIOS[name].runs_untraced],
)
def test_program_is_unchanged(name, column, complaints):
    """The scenario's own assertions hold with no tracing too, and the model gets the same requests."""
    untraced = record(name, column, "untraced")
    # AutoGen's own spans upset OpenTelemetry when a stream is dropped.
    complaints.lines.clear()
    assert not untraced.server.faults
    assert _sent(record(name, column, SCENARIOS[name].modes[-1])) == _sent(untraced)
