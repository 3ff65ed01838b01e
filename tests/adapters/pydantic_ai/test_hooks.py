from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel

import samespan
from samespan.pydantic_ai import ADAPTER
from tests.support.hooks import install_every_hook


def test_every_hook_is_where_it_is_expected():
    assert {"pydantic_ai.agent", "pydantic_graph.graph_builder"} <= install_every_hook(ADAPTER)


def test_uninstrumenting_leaves_nothing_behind():
    before = dict(vars(Agent)), dict(vars(OpenAIChatModel))
    samespan.instrument_pydantic_ai()
    assert vars(OpenAIChatModel)["request"] is not before[1]["request"]
    samespan.uninstrument()
    assert all(vars(Agent)[name] is value for name, value in before[0].items())
    assert all(vars(OpenAIChatModel)[name] is value for name, value in before[1].items())
