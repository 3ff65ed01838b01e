import agent_framework
from agent_framework.observability import ObservabilitySettings

import samespan
from samespan.agent_framework import ADAPTER
from tests.support.hooks import install_every_hook


def test_every_hook_is_where_it_is_expected():
    assert {"agent_framework._agents", "agent_framework._mcp"} <= install_every_hook(ADAPTER)


def test_uninstrumenting_leaves_nothing_behind():
    owners = agent_framework.Agent, agent_framework.FunctionTool, ObservabilitySettings

    def members():
        return [{name: id(member) for name, member in vars(owner).items()} for owner in owners]

    before = members()
    samespan.instrument_agent_framework()
    assert all(now != then for now, then in zip(members(), before, strict=True))
    samespan.uninstrument()
    assert members() == before
