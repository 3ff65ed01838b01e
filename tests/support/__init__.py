"""The test harness: a scripted model server and in-memory telemetry. It imports no agent framework.

    from tests.support import Call, Reply

    async def test_one_tool(server, telemetry):
        server.script("m", Reply(calls=[Call("weather", {"city": "Oslo"})]), Reply("Rain."))
        samespan.instrument(capture_content=True)
        ...  # run an agent whose real client has base_url=server.url and model="m"
        assert telemetry.tree() == outline('''
            invoke_agent helper
              chat m
              execute_tool weather
              chat m
        ''')
        assert telemetry.attributes("execute_tool weather")["gen_ai.tool.call.id"] == "m-call-1-1"

`examples/scripted_model/script.py` lists what a reply can do, `server.py` the URL of each protocol,
`telemetry.py` what can be read back, and `tests/conftest.py` the fixtures and the checks after every test.
"""

from examples.scripted_model.script import Call, Gate, Reply, Usage
from examples.scripted_model.server import Request

from .server import ModelServer, refusing_url
from .telemetry import Point, Telemetry, outline

__all__ = [
    "Call",
    "Gate",
    "ModelServer",
    "Point",
    "Reply",
    "Request",
    "Telemetry",
    "Usage",
    "outline",
    "refusing_url",
]
