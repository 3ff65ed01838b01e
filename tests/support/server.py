"""The examples' scripted model server, with every provider's protocol."""

import contextlib
import socket

from examples.scripted_model.server import ScriptedServer

from .wire import PROTOCOLS
from .wire.verbatim import Verbatim


class ModelServer(ScriptedServer):
    """A scripted server that speaks whichever protocol the request's path belongs to.

    | Client                                     | Base URL                     |
    |--------------------------------------------|------------------------------|
    | OpenAI chat, responses, embeddings, text   | `server.url`                 |
    | Azure OpenAI, Anthropic, Ollama, Gemini    | `server.origin`              |
    | Bedrock                                    | `server.origin`              |
    | DeepSeek                                   | `server.deepseek_url`        |
    | DashScope, OpenAI-compatible               | `server.dashscope_url`       |
    | DashScope embeddings, native SDK           | `server.origin + "/api/v1"`  |

    Embeddings need no script, but follow one for usage, errors and gates; a vector has `dimensions` numbers,
    or 4.
    """

    protocols = PROTOCOLS

    def __init__(self):
        super().__init__()
        self.deepseek_url = f"{self.origin}/deepseek/v1"
        self.dashscope_url = f"{self.origin}/compatible-mode/v1"

    def answer_with(self, reply, model="m", protocol=Verbatim, **options):
        """From now on, answer `model` with exactly this JSON, or with a stream if it is a list of events."""
        self.protocols = (protocol(reply, **options),)
        self.script(model, "unused")


@contextlib.contextmanager
def refusing_url():
    """A base URL that refuses connections: its loopback port is held by us, and never listened on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"
