import subprocess
import sys

import pytest
from agentscope.agent import Agent

import samespan
from samespan.agentscope import ADAPTER
from tests.support.hooks import install_every_hook


def test_every_hook_is_in_this_version():
    assert {"agentscope.agent", "agentscope.middleware", "agentscope.rag"} <= install_every_hook(ADAPTER)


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
