import copy
import pickle
import subprocess
import sys

import pytest
from langchain_core.callbacks import CallbackManager
from langchain_core.output_parsers import StrOutputParser

import samespan
from samespan.langchain import ADAPTER
from tests.support.hooks import install_every_hook

from .props import Echo, assert_tree, weather


def test_every_hook_finds_its_place():
    samespan.uninstrument()
    assert "langchain_core.tools.base" in install_every_hook(ADAPTER)


def test_a_hook_that_only_batches_need_waits_for_the_first():
    def hook():
        return vars(CallbackManager)["on_chain_start"]

    chain, original = Echo() | StrOutputParser() | weather, hook()
    chain.invoke("Oslo")
    assert hook() is original
    chain.batch(["Oslo"])
    chain.batch(["Bergen"])
    assert hook().__wrapped__ is original
    samespan.uninstrument()
    assert hook() is original


def test_instrumenting_imports_no_framework():
    program = (
        "import sys, samespan; samespan.instrument_langchain();"
        "assert not [name for name in sys.modules if name.startswith(('langchain', 'langgraph'))];"
        "import langchain_core.language_models.chat_models;"
        "assert 'langgraph' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_model_can_still_be_copied(telemetry, duplicate):
    assert duplicate(Echo()).invoke("hi").content == "hi"
    assert_tree(telemetry, "chat echo")


def test_nothing_is_traced_after_uninstrumenting(telemetry):
    samespan.uninstrument()
    assert (Echo() | (lambda reply: reply.content) | weather).invoke("Oslo") == "Oslo is wet"
    assert not telemetry.spans
