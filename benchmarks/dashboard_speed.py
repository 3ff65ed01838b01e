"""How fast the dashboard answers with many stored runs, and how a run of 5,000 spans feels in a browser.

    python benchmarks/dashboard_speed.py [--runs 250000]

It starts the real `samespan serve` on loopback with runs of four spans. It exits with 1 if a list page, a
search or a chart takes more than a second, or a session of 300 turns more than two.
It needs httpx and psutil, and for the browser part Playwright and a `chromium` on PATH.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.analysis import runs
from tests.analysis.builders import agent, chat, run, tool, write
from tests.analysis.serving import QUIET_CHROMIUM, serving

REPEATS = 5
LIMIT_S = 1.0
SESSION, SESSION_TURNS, SESSION_LIMIT_S = "long-chat", 300, 2.0


def stored_run(number):
    took, error = 400 + number * 37 % 900, "TimeoutError" if number % 50 == 0 else None
    question = f"Where is order {number}?"
    steps = (
        chat(0, 150, input=question, output="Let me look."),
        tool(f"tool{number % 9}", 150, 250, arguments={"order": number}, result="shipped", error=error),
        chat(250, took, input=question, output=f"Order {number} has shipped."),
    )
    turn = agent(f"agent{number % 20}", 0, took + 5, *steps, error=error)
    names = {"framework": runs.FRAMEWORKS[number % 3], "session": f"s{number // 4}"}
    return run(turn, at=number * 1000, attrs={"user.id": f"u{number // 40}", "tenant": number % 50}, **names)


def long_session():
    """Each turn's model call is sent all the turns before it."""
    history = []
    for number in range(SESSION_TURNS):
        question, answer = f"And where is parcel {number}?", f"Parcel {number} left the depot this morning."
        history.append({"role": "user", "parts": [{"type": "text", "content": question}]})
        turn = agent(
            "support", 0, 500, chat(0, 490, input=history, output=answer), input=question, output=answer
        )
        history.append({"role": "assistant", "parts": [{"type": "text", "content": answer}]})
        yield run(turn, at=number * 1000, session=SESSION)


def measure_requests(served, stored):
    """Prints each request's medians, and returns whether all that have a limit kept to it."""
    list_pages = {
        "first page, by session": "runs",
        "last page, by session": f"runs?page={stored // 25}",
        "failures first": "runs?order=failures",
        "filtered": "runs?framework=autogen&status=failed",
        "by user": "runs?user=u1",
        # Each repeat asks for something else, since the server remembers what its last few searches found.
        "by attribute": "runs?attribute=tenant={}",
        "search in names and messages": "runs?search=order 7{} has",
    }
    limited = list_pages | {"chart": "periods", "chart of a search": "periods?search=order 8{}"}
    others = {
        "look for new runs": "about",
        "totals": "overview",
        "suggestions": "suggestions?field=session&typed=7{}",
        "comparison": "comparison",
        "session of 300 turns": f"session?id={SESSION}",
        "run of 5,000 spans": f"runs/{runs.LARGE_ID}",
    }
    server, walls = psutil.Process(served.pid), {}
    base = f"http://127.0.0.1:{served.port}/api/"
    with httpx.Client(base_url=base, headers=served.headers("content"), timeout=300, trust_env=False) as web:
        for name, path in (limited | others).items():
            times = []
            for repeat in range(REPEATS):
                cpu, began = sum(server.cpu_times()[:2]), time.perf_counter()
                answer = web.get(path.format(repeat)).raise_for_status()
                times.append((time.perf_counter() - began, sum(server.cpu_times()[:2]) - cpu))
            if name in list_pages and not answer.json()["runs"]:
                raise SystemExit(f"{name}: the page is empty")
            walls[name], cpu = map(statistics.median, zip(*times, strict=True))
            print(f"{name:34}{walls[name]:7.2f} s wall{cpu:7.2f} s CPU")
    return max(map(walls.get, limited)) <= LIMIT_S and walls["session of 300 turns"] <= SESSION_LIMIT_S


def measure_browser(served, chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM).new_page()
        page.set_default_timeout(120_000)
        page.goto(served.urls["content"])
        page.locator(".tile").first.wait_for()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy_ms():
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        steps = [
            ("open the run", lambda: page.evaluate(f"location.hash = '#/run/{runs.LARGE_ID}'"), ".row"),
            ("jump to its last span", lambda: page.locator(".timeline").press("End"), ".row"),
            ("open its graph", lambda: page.locator("[data-key=tab-graph]").click(), ".node"),
            ("open its conversation", lambda: page.locator("[data-key=tab-conversation]").click(), ".step"),
        ]
        for name, act, drawn in steps:
            before = busy_ms()
            act()
            page.locator(drawn).first.wait_for()
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            print(f"{name:34}{busy_ms() - before:7.0f} ms CPU in the page")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=250_000)
    stored = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as folder:
        traces = Path(folder, "traces")
        for first in range(0, stored, 1000):
            write(traces / "runs.jsonl", *map(stored_run, range(first, min(first + 1000, stored))))
        write(traces / "large.jsonl", runs.large())
        write(traces / "session.jsonl", *long_session())
        print(f"{stored:,} stored runs of 4 spans with content; medians of {REPEATS}")
        with serving(Path(folder, "cache"), traces) as served:
            in_time = measure_requests(served, stored)
            if chromium := shutil.which("chromium"):
                measure_browser(served, chromium)
    return int(not in_time)


if __name__ == "__main__":
    sys.exit(main())
