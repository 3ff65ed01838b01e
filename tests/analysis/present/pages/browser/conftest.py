import shutil

import pytest

from samespan_analysis.cli.app import run
from tests.analysis.serving import QUIET_CHROMIUM, serving

LOG_URL = "https://logs.invalid/?trace={trace_id}"


# Playwright runs an event loop in this thread, so it must end before another module's async tests begin.
@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    # The first opens no window for a page, which costs more than most tests.
    names = ("chromium-headless-shell", "chromium", "chromium-browser")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    playwright.expect.set_options(timeout=15_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def zone():
    """The browser's time zone."""
    return "UTC"


@pytest.fixture
def page(browser, serve, zone):
    """Fails the test on a script error, a breach of the security policy or a request to anywhere else.

    It asks for `serve` so that servers outlive the page, which keeps polling them.
    """
    problems, requests = [], []
    with browser.new_context(viewport={"width": 1280, "height": 900}, timezone_id=zone) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda line: "status of 4" in line.text or problems.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        page.set_default_timeout(15_000)
        page.problems = problems
        yield page
    assert problems == []
    assert [
        url for url in requests if not url.startswith("http://127.0.0.1:") and "/report-" not in url
    ] == []


@pytest.fixture(scope="module")
def sites(browser, traces, tmp_path_factory):
    """The module's `traces` in every way that they can be seen, by `(way, role)`."""
    folder = tmp_path_factory.mktemp("sites")
    urls = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMESPAN_CACHE_DIR", str(folder / "cache"))
        for role, flags in (("content", []), ("figures", ["--no-content"])):
            report = folder / f"report-{role}.html"
            assert run(["report", str(traces), "-o", str(report), "--log-url", LOG_URL, *flags]) == 0
            urls["report", role] = report.as_uri()
    with serving(folder / "cache", traces, "--log-url", LOG_URL) as served:
        yield urls | {("dashboard", role): url for role, url in served.urls.items()}


@pytest.fixture(params=["report", "dashboard"])
def way(request):
    return request.param


@pytest.fixture
def visit(page, sites):
    def go(way, path="", role="content"):
        page.goto(sites[way, role])
        page.locator("nav a").first.wait_for()
        if path:
            page.evaluate("path => location.hash = path", f"#/{path}")
        return page

    return go
