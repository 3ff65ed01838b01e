"""The frameworks' test suites: where they come from, and how one is run."""

import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

TESTS_BY_DISTRIBUTION = {
    "langchain-core": "tests/unit_tests",
    "langchain": "tests/unit_tests",
    "langgraph": "tests",
    "langgraph-prebuilt": "tests",
    "autogen-core": "tests",
    "autogen-agentchat": "tests",
}
_VARIABLES = {
    # These leave out the variants of a test that need Postgres or Redis.
    "NO_DOCKER": "true",
    "LANGGRAPH_TEST_FAST": "true",
    # LangSmith would put this checkout's `git describe`, which can change between runs, in what it sends.
    "GIT_DIR": os.devnull,
    "PYTHONHASHSEED": "0",
    "PYTHONPATH": str(Path(__file__).with_name("plugins")),
}
_OPTIONS = [
    *("-p", "samespan_observer", "-p", "no:cacheprovider", "-p", "no:unraisableexception"),
    # A suite's own filters go by the caller that a warning names, which is allowed to differ.
    *("-W", "always"),
    # Given when a module is compiled, so only in the first run.
    *("-W", "ignore:invalid escape sequence"),
    # Tests of LangChain's network guards, which run no agent and name real hosts and metadata addresses.
    *("--ignore-glob=*/test_ssrf_*", "--ignore-glob=*/test_pytest_config.py"),
    *("--continue-on-collection-errors", "--timeout=120", "--tb=short", "--disable-warnings"),
]


@dataclass(frozen=True)
class Suite:
    """An unpacked source distribution, and the folder of its unit tests."""

    folder: Path
    tests: str

    def results(self, run_name):
        return self.folder.with_name(f"{self.folder.name}.{run_name}.json")

    def run(self, run_name, traced, only=None):
        """Run the tests, or `only` those with these ids. pytest's output is kept beside the results."""
        results = self.results(run_name)
        results.unlink(missing_ok=True)
        command = [sys.executable, "-m", "pytest", *_OPTIONS, f"--observations={results}"]
        command += ["--traced"] if traced else []
        if only:
            selection = self.results("selection")
            selection.write_text(json.dumps(sorted(only)))
            command += [f"--only-ids={selection}", *sorted({test.partition("::")[0] for test in only})]
        else:
            command.append(self.tests)
        log = results.with_suffix(".log")
        with log.open("w") as output:
            subprocess.run(
                command, cwd=self.folder, env=os.environ | _VARIABLES, stdout=output, stderr=output
            )
        if not results.exists():
            sys.exit(f"pytest did not finish: see {log}")
        return self.read(run_name)

    def read(self, run_name):
        return json.loads(self.results(run_name).read_text())


def installed(folder):
    """The suites of the installed frameworks, each at the installed version."""
    return {
        name: Suite(folder / f"{name.replace('-', '_')}-{found.version}", tests)
        for name, tests in TESTS_BY_DISTRIBUTION.items()
        for found in metadata.distributions(name=name)
    }


def download(name, suite):
    if suite.folder.exists():
        return
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary", name]
    subprocess.run([*pip, "--dest", suite.folder.parent, f"{name}=={metadata.version(name)}"], check=True)
    with tarfile.open(f"{suite.folder}.tar.gz") as archive:
        archive.extractall(suite.folder.parent, filter="data")
