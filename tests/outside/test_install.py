"""A wheel, and an install from git, each trace an agent far from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.examples.running import EXAMPLES, recorded

pytestmark = [
    pytest.mark.skipif("SAMESPAN_TEST_INSTALL" not in os.environ, reason="run `tox -e install`"),
    pytest.mark.timeout(600),
]
ROOT = EXAMPLES.parent
UV = [sys.executable, "-m", "uv", "--quiet"]


def wheel(folder):
    # uv builds the wheel from the source archive, so that is tested too.
    subprocess.run([*UV, "build", ROOT, "--out-dir", folder], check=True)
    return next(folder.glob("*.whl")).as_uri()


def git(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize(("source", "extras"), [(wheel, "langchain,analysis"), (git, "langchain")])
def test_an_installed_copy_traces_an_agent(tmp_path, source, extras):
    programs = tmp_path / "venv" / "bin"
    subprocess.run([*UV, "venv", "--python", sys.executable, programs.parent], check=True)
    wanted = [f"samespan[{extras}] @ {source(tmp_path / 'dist')}", "langchain-openai"]
    subprocess.run([*UV, "pip", "install", "--python", programs.parent, *wanted], cwd=tmp_path, check=True)
    shutil.copy(EXAMPLES / "minimal_langchain.py", tmp_path)
    shutil.copytree(EXAMPLES / "scripted_model", tmp_path / "scripted_model")
    subprocess.run([programs / "python", "minimal_langchain.py"], cwd=tmp_path, check=True)
    assert [name for name, _ in recorded(tmp_path / "traces")] == [
        "invoke_agent support",
        "chat scripted",
        "execute_tool find_order",
        "chat scripted",
    ]
    assert len(list(programs.parent.glob("lib/*/site-packages/samespan*/py.typed"))) == 3
    report = subprocess.run(
        [programs / "samespan", "report", "traces", "-o", "report.html"],
        cwd=tmp_path,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    if "analysis" in extras:
        assert "find_order" in (tmp_path / "report.html").read_text("utf-8")
    else:
        assert report.returncode and "analysis" in report.stderr and "Traceback" not in report.stderr
