import gc
import weakref

import pytest

import samespan
from samespan.kit import Adapter, AgentRun, Hook, Reader


class Agent:
    def run(self):
        return "done"


class Turns:
    count = 0


class Turn(Reader):
    def start(self, call):
        call.state.count += 1
        return AgentRun(call.framework, f"turn-{call.state.count}")


def adapter(*requires):
    return Adapter("toy", requires, [Hook(f"{__name__}:Agent.run", Turn)], state=Turns)


def test_switching_on_twice_hooks_once(telemetry):
    toy = adapter("pytest>=1")
    assert toy.switch_on() is toy.switch_on()
    assert Agent().run() == "done"
    assert telemetry.tree() == "invoke_agent turn-1"
    assert telemetry.spans[0].attributes["samespan.framework.version"] == pytest.__version__


def test_uninstrument_drops_the_state(telemetry):
    toy = adapter("pytest>=1")
    state = weakref.ref(toy.switch_on().own)
    Agent().run()
    samespan.uninstrument("toy")
    Agent().run()
    gc.collect()
    assert state() is None
    toy.switch_on()
    Agent().run()
    assert [span.name for span in telemetry.spans] == ["invoke_agent turn-1"] * 2


def test_a_missing_framework_is_passed_over_in_silence(caplog):
    assert adapter("no-such-framework").switch_on() is None
    assert not caplog.records


@pytest.mark.parametrize("requires", [("pytest<1",), ("pytest", "no-such-package", "wrapt<1")])
def test_an_installed_package_that_does_not_fit_keeps_the_adapter_off(caplog, requires):
    assert adapter(*requires).switch_on() is None
    [warning] = caplog.messages
    assert f'pip install "{requires[-1]}"' in warning


def test_requires_must_be_a_list():
    with pytest.raises(ValueError, match="a list of requirements"):
        Adapter("toy", "toy>=1", [])
