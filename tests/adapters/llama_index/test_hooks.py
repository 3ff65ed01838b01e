from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.tools import FunctionTool
from workflows import Workflow

import samespan
from samespan.llama_index import ADAPTER
from tests.support.hooks import install_every_hook


def test_every_hook_is_where_it_is_expected():
    assert {"workflows.workflow", "llama_index.core.tools.types"} <= install_every_hook(ADAPTER)


def test_uninstrumenting_leaves_nothing_behind():
    def state():
        return [{name: id(value) for name, value in vars(kind).items()} for kind in kinds]

    kinds = FunctionTool, BaseLLM, Workflow
    before = state()
    samespan.instrument_llama_index()
    assert all(now != then for now, then in zip(state(), before, strict=True))
    samespan.uninstrument()
    assert state() == before
