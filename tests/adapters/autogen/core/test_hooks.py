import subprocess
import sys

from autogen_core.models import ChatCompletionClient
from autogen_core.tools import FunctionTool

import samespan
from samespan.autogen import ADAPTER
from tests.support.hooks import install_every_hook


def test_every_hook_is_where_it_is_expected():
    assert {"autogen_core", "autogen_core.tools"} <= install_every_hook(ADAPTER)


def test_uninstrumenting_leaves_nothing_behind():
    before = dict(vars(FunctionTool)), dict(vars(ChatCompletionClient))
    samespan.instrument_autogen()
    assert vars(FunctionTool)["run"] is not before[0]["run"]
    samespan.uninstrument()
    assert vars(FunctionTool)["run"] is before[0]["run"]
    assert vars(ChatCompletionClient).keys() == before[1].keys()


IMPORTS_LATER = """
import asyncio, sys, samespan
samespan.instrument_autogen()
assert not [name for name in sys.modules if name.startswith("autogen")]
from autogen_core import CancellationToken
from autogen_core.tools import FunctionTool
def one() -> int:
    return 1
with samespan.usage() as used:
    asyncio.run(FunctionTool(one, "").run_json({}, CancellationToken()))
assert used.tool_calls == 1
assert not {"autogen_agentchat", "autogen_ext"} & set(sys.modules)
"""


def test_instrumenting_imports_nothing_and_catches_later_imports():
    done = subprocess.run([sys.executable, "-c", IMPORTS_LATER], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
