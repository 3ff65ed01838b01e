"""The comparison finds each kind of difference, in a toy suite that misbehaves on purpose."""

import pytest

from tests.outside.upstream import comparison
from tests.outside.upstream.suites import Suite

TOY_SUITE = """
import logging, sys, uuid, warnings
from pathlib import Path

TRACED = "samespan" in sys.modules
kept = []

def runs_so_far(name):
    counter = Path(f"{name}-{TRACED}")
    with counter.open("a") as file:
        file.write(".")
    return len(counter.read_text())

def test_same():
    logging.warning("run %s of %r", uuid.uuid4(), object())
    warnings.warn("only the caller differs", stacklevel=1 + TRACED)

def test_outcome():
    assert not TRACED

def test_excused():
    logging.warning("traced: %s", TRACED)
    assert not TRACED

def test_log():
    for _ in range(1 + TRACED):
        logging.warning("said")

def test_background_logs():
    if TRACED:
        logging.getLogger("langsmith.client").warning("early or late")
        logging.getLogger("langsmith.client").warning("one more")

def test_later_background_log():
    if not TRACED:
        logging.getLogger("langsmith.client").warning("early or late")

def test_warning():
    warnings.warn(f"traced: {TRACED}", DeprecationWarning)

def test_open_span():
    if TRACED:
        import samespan
        kept.append(samespan.model_call("m"))
        kept[0].__enter__()

def test_flaky():
    assert (runs_so_far("flaky") + TRACED) % 2

def test_flaky_log_and_a_real_one():
    logging.warning("run %d", runs_so_far("both") + TRACED)
    if TRACED:
        logging.warning("only when traced")

def test_flaky_when_traced():
    assert not TRACED or runs_so_far("race") > 1
"""


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upstream") / "toy"
    (folder / "tests").mkdir(parents=True)
    (folder / "tests" / "test_toy.py").write_text(TOY_SUITE)
    suite = Suite(folder, "tests")
    with pytest.MonkeyPatch.context() as patch:
        # Other packages' plugins take seconds to load, eight times over.
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.setenv("PYTEST_PLUGINS", "pytest_timeout")
        patch.setitem(comparison.INTENDED, "tests/test_toy.py::test_excused", "as promised")
        found = comparison.compare(suite, suite.run("off", traced=False), suite.run("on", traced=True))
    return {(finding.test.partition("::test_")[2], finding.aspect): finding for finding in found}


def test_each_difference_is_found_and_nothing_else(findings):
    assert {key: (finding.verdict, finding.fails) for key, finding in findings.items()} == {
        ("outcome", "outcome"): ("differs", True),
        ("excused", "outcome"): ("intended: as promised", False),
        ("excused", "logs"): ("differs", True),
        ("", "logs"): ("differs", True),
        ("log", "logs"): ("differs", True),
        ("warning", "warnings"): ("differs", True),
        ("open_span", "open spans"): ("differs", True),
        ("flaky", "outcome"): ("varies by itself", False),
        ("flaky_log_and_a_real_one", "logs"): ("differs", True),
        ("flaky_when_traced", "outcome"): ("differs sometimes", True),
    }


def test_a_finding_shows_only_the_lines_that_differ_every_time(findings):
    assert findings["flaky_log_and_a_real_one", "logs"].lines == (
        "off [0, 0, 0, 0], on [1, 1, 1, 1]: root WARNING only when traced",
    )


def test_a_background_threads_logs_count_for_the_whole_run(findings):
    assert [line.partition(": ")[2] for line in findings["", "logs"].lines] == [
        "langsmith.client WARNING one more"
    ]
