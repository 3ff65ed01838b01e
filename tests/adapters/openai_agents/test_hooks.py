import subprocess
import sys

import agents

import samespan
from samespan.openai_agents import ADAPTER
from tests.support.hooks import install_every_hook

from .props import BOTH_WAYS, calling, tool, whole

TREE = "invoke_agent guide\n  chat guide\n  execute_tool weather\n  chat guide"


def test_every_hook_is_where_it_is_expected():
    assert install_every_hook(ADAPTER) == {hook.module for hook in ADAPTER.hooks}


def test_uninstrumenting_leaves_nothing_behind():
    owners = agents.run, agents.run.AgentRunner, agents.Model, agents.OpenAIResponsesModel
    before = [dict(vars(owner)) for owner in owners]
    samespan.instrument_openai_agents()
    assert vars(agents.run)["start_streaming"] is not before[0]["start_streaming"]
    samespan.uninstrument()
    for owner, names in zip(owners, before, strict=True):
        assert vars(owner).keys() == names.keys()
        assert all(vars(owner)[name] is value for name, value in names.items())


class Upload(agents.TracingProcessor):
    on_trace_start = on_trace_end = on_span_start = shutdown = force_flush = lambda *_: None

    def __init__(self):
        self.spans = []

    def on_span_end(self, span):
        data = span.span_data.export()
        self.spans.append([data["type"], data.get("name"), span.error, sorted(data)])


async def test_the_sdks_own_trace_stays_as_it_is(telemetry, agent):
    uploads = []
    try:
        for switch in (samespan.uninstrument, samespan.instrument_openai_agents):
            switch()
            agents.set_trace_processors([upload := Upload()])
            await whole(agent("guide", calling("weather"), "Rain.", tools=[tool()]), "hi")
            uploads.append(upload.spans)
    finally:
        agents.set_trace_processors([])
    assert uploads[0] == uploads[1] and len(uploads[0]) >= 4
    assert telemetry.tree() == TREE


@BOTH_WAYS
async def test_the_sdks_own_tracing_is_not_needed(traced, agent, run):
    guide = agent("guide", calling("weather"), "Rain.", tools=[tool()])
    agents.set_tracing_disabled(True)
    try:
        await run(guide, "hi", run_config=agents.RunConfig(tracing_disabled=True))
    finally:
        agents.set_tracing_disabled(False)
    assert traced.tree() == TREE


def test_instrumenting_imports_nothing():
    program = "import sys, samespan; samespan.instrument_openai_agents(); assert 'agents' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
