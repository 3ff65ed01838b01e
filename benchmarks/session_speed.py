"""How fast the dashboard opens a long session, in which each model call is sent the whole history.

    python benchmarks/session_speed.py [--turns 300]

It starts the real `samespan serve` on loopback, and exits with 1 if the page takes more than two seconds.
It needs psutil, Playwright and a `chromium` on PATH.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from samespan_core.base.messages import Message, ToolRequest, ToolResponse
from samespan_core.content.encoder import Encoder
from samespan_core.content.redaction import Redactor
from tests.analysis.builders import agent, chat, run, tool, write
from tests.analysis.serving import QUIET_CHROMIUM, serving

LIMIT_S = 2.0


def turns(count):
    encoder, history = Encoder(Redactor("none"), 64 * 1024), [Message("system", "Be brief.")]

    def model_call(start, reply):
        given, truncated = encoder.input_messages(history)
        history.append(reply)
        said = json.loads(encoder.output_messages([reply], ["stop"])[0])
        attrs = {"gen_ai.input.messages": given, "samespan.content.truncated": truncated or None}
        return chat(start, start + 40, output=said, attrs=attrs)

    for number in range(count):
        question, result = f"Where is my order {number}, please?", f"Order {number} left the store today."
        answer, call_id = f"{result} It should be with you within three days.", f"call-{number}"
        history.append(Message("user", question))
        asks = model_call(0, Message("assistant", (ToolRequest(call_id, "track", {"order": number}),)))
        history.append(Message("tool", (ToolResponse(call_id, result),)))
        tracks = tool("track", 40, 60, call_id=call_id, arguments={"order": number}, result=result)
        steps = asks, tracks, model_call(60, Message("assistant", answer))
        yield run(
            agent("support", 0, 100, *steps, input=question, output=answer), at=number * 5000, session="s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=300)
    count = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        path = write(Path(folder, "session.jsonl"), *turns(count))
        page = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM
        ).new_page()
        page.set_default_timeout(120_000)
        with serving(Path(folder, "cache"), path) as served:
            page.goto(served.urls["content"])
            page.wait_for_load_state("networkidle")
            server = psutil.Process(served.pid)
            cpu, began = sum(server.cpu_times()[:2]), time.perf_counter()
            page.evaluate("location.hash = '#/session/s'")
            page.locator(".turn").nth(count - 1).wait_for()
            wall, cpu = time.perf_counter() - began, sum(server.cpu_times()[:2]) - cpu
    print(f"a session of {count:,} turns{wall:7.2f} s wall{cpu:7.2f} s of the server's CPU")
    return int(wall > LIMIT_S)


if __name__ == "__main__":
    sys.exit(main())
