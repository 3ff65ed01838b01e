"""Sets up a virtual environment in .venv, then runs the demo or the tests. It needs only Python 3.11+."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str) -> None:
    if status := subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT).returncode:
        sys.exit(status)


def install(*arguments: str) -> None:
    print("Installing into .venv ...", flush=True)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    run("python", "-m", "uv", "pip", "install", "--quiet", "--python", str(ENVIRONMENT), *arguments)


def demo(arguments: list[str]) -> None:
    install("--editable", ".[all]", "--group", "demo")
    run("python", "examples/compare_frameworks.py", "--report", "report.html", *arguments)


def test(arguments: list[str]) -> None:
    install("tox", "tox-uv")
    run("python", "-m", "tox", *(arguments or ["run-parallel", "--parallel", "2", "--parallel-no-spinner"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["demo", "test"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the example, or for tox")
    options = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what meets an older Python
        sys.exit("samespan needs Python 3.11 or later.")
    {"demo": demo, "test": test}[options.task](options.arguments)
