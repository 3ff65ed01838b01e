"""The comparison example on a real, tiny model. A relay notes what the server says, apart from samespan."""

import json
import os
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.examples import running
from tests.outside.servers import free_port, started

pytestmark = [
    pytest.mark.skipif("SAMESPAN_TEST_REAL_MODEL" not in os.environ, reason="run `tox -e real-model`"),
    pytest.mark.timeout(3000),
]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Relay(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        # So small a model often never stops by itself.
        short = json.dumps({**body, "max_tokens": 24}).encode()
        request = urllib.request.Request(
            self.server.target + self.path, short, {"content-type": "application/json"}
        )
        with urllib.request.urlopen(request) as reply:
            answer = reply.read()
        self.server.replies.append(json.loads(answer))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *args):
        pass


def test_token_counts_equal_the_servers(tmp_path):
    port = free_port()
    serve = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        MODEL,
        "--host=127.0.0.1",
        f"--port={port}",
    ]
    # The model's own bfloat16 is very slow on most CPUs.
    serve.append("--dtype=float32")
    with (
        started(serve, f"http://127.0.0.1:{port}/health", tmp_path / "server.log", OMP_NUM_THREADS="1"),
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay,
    ):
        relay.target, relay.replies = f"http://127.0.0.1:{port}", []
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{relay.server_port}/v1"
        result = running.run(
            "compare_frameworks.py",
            "--base-url",
            url,
            "--model",
            MODEL,
            "--tasks",
            "2",
            cwd=tmp_path,
            timeout=2400,
        )
        relay.shutdown()
    print(result.stdout)
    assert result.returncode == 0, result.stderr
    said = {reply["id"]: reply["usage"] for reply in relay.replies}
    calls = [
        attributes for name, attributes in running.recorded(tmp_path / "traces") if name.startswith("chat")
    ]
    assert {call["samespan.framework.name"] for call in calls} == set(running.FRAMEWORKS)
    for call in calls:
        usage = said[call["gen_ai.response.id"]]
        assert int(call["gen_ai.usage.input_tokens"]) == usage["prompt_tokens"] > 0
        assert int(call["gen_ai.usage.output_tokens"]) == usage["completion_tokens"]
    print(f"The token counts of {len(calls)} model spans equal the server's.")
