"""A wheel, and an install from git, each trace an agent far from the checkout."""

import os
import re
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


RUN = ["invoke_agent support", "chat scripted", "execute_tool find_order", "chat scripted"]
OPENAI_CLIENTS = {
    "langchain": "langchain-openai",
    "llama-index": "llama-index-llms-openai-like",
    "agent-framework": "agent-framework-openai",
    "openai-agents": "openai",
    "pydantic-ai": "pydantic-ai-slim[openai]",
}


def wheel(folder):
    # uv builds the wheel from the source archive, so that is tested too.
    subprocess.run([*UV, "build", ROOT, "--out-dir", folder], check=True)
    return next(folder.glob("*.whl")).as_uri()


def git(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    return f"git+{ROOT.as_uri()}"


def install(folder, source, framework, other_extra):
    """Gives the new environment's folder of programs, and the text of the framework's smallest example."""
    programs = folder / "venv" / "bin"
    subprocess.run([*UV, "venv", "--python", sys.executable, programs.parent], check=True)
    wanted = [f"samespan[{framework},{other_extra}] @ {source(folder / 'dist')}", OPENAI_CLIENTS[framework]]
    subprocess.run([*UV, "pip", "install", "--python", programs.parent, *wanted], cwd=folder, check=True)
    shutil.copytree(EXAMPLES / "scripted_model", folder / "scripted_model")
    assert len(list(programs.parent.glob("lib/*/site-packages/samespan*/py.typed"))) == 3
    return programs, (EXAMPLES / f"minimal_{framework.replace('-', '_')}.py").read_text("utf-8")


def report(programs, folder):
    return subprocess.run(
        [programs / "samespan", "report", "traces", "-o", "report.html"],
        cwd=folder,
        env=os.environ | {"XDG_CACHE_HOME": str(folder)},
        capture_output=True,
        text=True,
    )


def test_a_wheel_traces_an_agent_and_reports_on_it(tmp_path):
    programs, example = install(tmp_path, wheel, "langchain", "analysis")
    subprocess.run([programs / "python", "-c", example], cwd=tmp_path, check=True)
    assert [name for name, _ in recorded(tmp_path / "traces")] == RUN
    report(programs, tmp_path)
    assert "find_order" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("framework", OPENAI_CLIENTS)
def test_an_install_from_git_traces_a_program_that_knows_nothing_of_it(tmp_path, framework):
    programs, example = install(tmp_path, git, framework, "auto")
    program = re.sub(r"with samespan\.session\(.*\):", "if True:", example.partition("\n")[2])
    program = re.sub(r"^(import samespan|samespan\..*)$", "", program, flags=re.M)
    assert "samespan" not in program
    exporters = {f"OTEL_{signal}_EXPORTER": "none" for signal in ("METRICS", "LOGS")}
    exporters |= {"OTEL_TRACES_EXPORTER": "samespan_file", "SAMESPAN_TRACE_DIR": "traces"}
    command = [programs / "opentelemetry-instrument", programs / "python", "-c", program]
    subprocess.run(command, cwd=tmp_path, env=os.environ | exporters, check=True)
    assert [(name, values["samespan.framework.name"]) for name, values in recorded(tmp_path / "traces")] == [
        (name, framework.replace("-", "_")) for name in RUN
    ]
    refusal = report(programs, tmp_path)
    assert refusal.returncode and "analysis" in refusal.stderr and "Traceback" not in refusal.stderr
