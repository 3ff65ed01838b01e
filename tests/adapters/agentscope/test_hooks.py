import importlib
import subprocess
import sys
from importlib.util import find_spec

import pytest
from agentscope.agent import Agent

import samespan
from samespan.agentscope import hooks
from samespan_core.hooks.old import Patches

ONLY_IN_LATER_VERSIONS = ("agentscope.pipeline", "agentscope.sop", "agentscope.agent._a2a_agent")


def test_every_hook_is_in_this_version(monkeypatch):
    modules, register = [], Patches.when_imported
    monkeypatch.setattr(
        Patches,
        "when_imported",
        lambda self, name, action: (modules.append(name), register(self, name, action)),
    )
    samespan.instrument_agentscope()
    ours = {name for name in modules if name.startswith("agentscope.")}
    assert len(ours) > 10
    for name in ours:
        if name.startswith("agentscope.app") and not (find_spec("fastapi") and find_spec("apscheduler")):
            continue
        try:
            importlib.import_module(name)
        except ModuleNotFoundError:
            assert name.startswith(ONLY_IN_LATER_VERSIONS)
    assert hooks.patches.missing == []


def test_uninstrument_puts_the_methods_back():
    before = dict(vars(Agent))
    samespan.instrument_agentscope()
    assert vars(Agent)["_reply"] is not before["_reply"]
    samespan.uninstrument()
    assert all(vars(Agent)[name] is method for name, method in before.items())
    assert vars(Agent).keys() == before.keys()


def test_instrumenting_imports_no_framework():
    program = "import sys, samespan; samespan.instrument_agentscope(); print('agentscope' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_the_package_has_no_other_lazy_name():
    with pytest.raises(AttributeError, match="Middlewear"):
        _ = samespan.agentscope.Middlewear
