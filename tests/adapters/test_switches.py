"""Turning samespan on: by a one-liner, or under opentelemetry-instrument."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import samespan
from samespan_core.hooks import adapter

DISTRIBUTIONS = {
    "agentscope": "agentscope",
    "langchain": "langchain-core",
    "autogen": "autogen-core",
    "llama_index": "llama-index-core",
    "agent_framework": "agent-framework-core",
    "openai_agents": "openai-agents",
    "pydantic_ai": "pydantic-ai-slim",
}
LIST_IMPORTS = (
    "import sys;"
    "heavy = ('agent', 'lang', 'autogen', 'llama', 'workflows', 'pydantic', 'openai', 'anthropic', 'duckdb');"
    "print([name for name in sys.modules if name.startswith(heavy)])"
)
LIST_INSTRUMENTED = (
    "from importlib.metadata import distribution;"
    "entries = distribution('samespan').entry_points.select(group='opentelemetry_instrumentor');"
    "print(*sorted(e.name for e in entries if e.name != 'samespan_others'"
    " and e.load()().is_instrumented_by_opentelemetry))"
)


def python(code, *launcher, **variables):
    command = [*launcher, sys.executable, "-W", "error::DeprecationWarning:samespan_core", "-c", code]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True)


def auto_instrumented(code, **variables):
    quiet = {f"OTEL_{signal}_EXPORTER": "none" for signal in ("TRACES", "METRICS", "LOGS")}
    # Other projects' instrumentors import their libraries, which is not what is being asked.
    entries = metadata.entry_points(group="opentelemetry_instrumentor")
    others = ",".join(entry.name for entry in entries if not entry.name.startswith("samespan"))
    launcher = Path(sys.executable).with_name("opentelemetry-instrument")
    return python(code, launcher, **quiet, OTEL_PYTHON_DISABLED_INSTRUMENTATIONS=others, **variables)


def installed():
    return [
        name
        for name, distribution in DISTRIBUTIONS.items()
        if list(metadata.distributions(name=distribution))
    ]


def test_importing_and_instrumenting_imports_no_framework():
    result = python(f"import samespan; samespan.instrument(); {LIST_IMPORTS}")
    assert (result.stdout, result.stderr) == ("[]\n", "")


def test_auto_instrumentation_takes_what_is_installed_silently_and_imports_none_of_it():
    result = auto_instrumented(f"{LIST_IMPORTS}; {LIST_INSTRUMENTED}")
    assert result.stdout.splitlines() == ["[]", " ".join(sorted(f"samespan_{name}" for name in installed()))]
    assert result.stderr == ""


def test_an_unsupported_version_warns_once_and_later_instrumentors_still_load(tmp_path):
    (tmp_path / "agentscope-1.0.21.dist-info").mkdir()
    (tmp_path / "agentscope-1.0.21.dist-info" / "METADATA").write_text("Name: agentscope\nVersion: 1.0.21\n")
    result = auto_instrumented(LIST_INSTRUMENTED, PYTHONPATH=str(tmp_path))
    assert result.stdout.split() == sorted(f"samespan_{name}" for name in installed() if name != "agentscope")
    [warning] = result.stderr.splitlines()
    assert "agentscope 1.0.21" in warning and 'pip install "agentscope>=2.0.4,<3"' in warning


def test_an_adapter_that_does_not_load_costs_one_warning_and_no_other_adapter(tmp_path):
    (tmp_path / "broken-1.dist-info").mkdir()
    (tmp_path / "broken-1.dist-info" / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (tmp_path / "broken-1.dist-info" / "entry_points.txt").write_text("[samespan.adapters]\nbroken = gone:A")
    result = python(f"import samespan; samespan.instrument(); {LIST_INSTRUMENTED}", PYTHONPATH=str(tmp_path))
    assert result.stdout.split() == sorted(f"samespan_{name}" for name in installed())
    assert result.stderr.count("The adapter gone:A did not load") == 1


@pytest.mark.parametrize("framework", DISTRIBUTIONS)
@pytest.mark.parametrize(("version", "problem"), [(None, "is not installed"), ("0.0.1", "cannot trace")])
def test_a_one_liner_says_what_to_install(monkeypatch, framework, version, problem):
    monkeypatch.setattr(adapter, "installed_version", lambda distribution: version)
    with pytest.raises(ImportError, match=f'{problem}.*pip install "{DISTRIBUTIONS[framework]}'):
        getattr(samespan, f"instrument_{framework}")()


def test_uninstrument_takes_only_known_names():
    with pytest.raises(ValueError, match="agentscope, autogen, langchain"):
        samespan.uninstrument("crewai")


def test_the_public_names():
    promised = (
        "Evaluation Redactor SamplingProcessor SessionMiddleware Try Usage aevaluate agent configure "
        "evaluate instrument instrument_agent_framework instrument_agentscope instrument_autogen "
        "instrument_langchain instrument_llama_index instrument_model_clients instrument_openai_agents "
        "instrument_pydantic_ai link load model_call record score session testing tool uninstrument usage "
        "workflow"
    )
    assert [name for name in samespan.__all__ if hasattr(samespan, name)] == promised.split()
