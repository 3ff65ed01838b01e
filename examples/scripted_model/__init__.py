"""A stand-in for a model, so that the examples run with no key: a local server that speaks OpenAI's protocol.

The tests and the benchmarks use the same server, with scripts of their own.
"""

import contextlib
import os
from pathlib import Path

from . import support_agent
from .server import ScriptedServer

NAME = "scripted"
PRICES = Path(__file__).with_name("prices.toml")


@contextlib.contextmanager
def serve(reply=support_agent.reply):
    """Run the server on a free loopback port, and give its base URL. `reply` answers each request's body."""
    os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1"]))
    with ScriptedServer() as server:
        server.script(NAME, reply, by_turn=True)
        yield server.url
    if server.faults:
        raise RuntimeError(f"The scripted model failed: {server.faults}")
