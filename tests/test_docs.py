"""Runs the examples in the README and docs/, and follows their links.

A page's Python blocks run in order in one process. Shell blocks that start with `samespan` run beside the
traces of the comparison example. `<!-- not run: REASON -->` on the line before a block skips it.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.examples import running

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    found = re.findall(
        rf"^(<!-- not run: .+ -->\n)?```{language}\n((?s:.*?))^```", page.read_text("utf-8"), re.M
    )
    return [code for skipped, code in found if not skipped]


def commands(page):
    return [code for code in blocks(page, "sh") if code.startswith("samespan")]


def succeed(command, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(folder / "cache"), **variables}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{command[-1]}\n{result.stdout}{result.stderr}"
    assert "Internal error" not in result.stderr


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    running.require(*running.FRAMEWORKS)
    folder = tmp_path_factory.mktemp("docs")
    assert running.run("compare_frameworks.py", cwd=folder).returncode == 0
    return folder / "traces"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, server, tmp_path):
    running.require(*running.FRAMEWORKS)
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    server.script("gpt-5-mini", "Rain.")
    succeed([sys.executable, "example.py"], tmp_path, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="unused")


@pytest.mark.xdist_group("docs")
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands(page, traces, tmp_path):
    shutil.copytree(traces, tmp_path / "traces")
    ids = re.findall(r'"traceId": ?"(\w+)"', "".join(file.read_text("utf-8") for file in traces.iterdir()))
    for command in commands(page):
        succeed(["bash", "-e", "-o", "pipefail", "-c", command], tmp_path, TRACE=ids[0], OTHER_TRACE=ids[-1])


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
