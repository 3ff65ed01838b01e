from contextlib import closing

import pytest

from samespan_analysis.analyses.diagnose.run import findings
from samespan_analysis.model.source import RUN_FIELDS
from samespan_analysis.store.figures_only import FiguresOnly, NotAllowedError
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, run, write
from tests.analysis.runs import PRIVATE_ID, SECRET


@pytest.fixture
def source(shop):
    with closing(open_source([shop])) as opened:
        yield opened


def test_no_content_is_left_in_any_span(source):
    limited = FiguresOnly(source)
    assert SECRET in repr(source.trace(PRIVATE_ID).spans)
    assert SECRET not in repr(limited.trace(PRIVATE_ID).spans)
    assert SECRET not in repr([trace.spans for trace in limited.traces()])


def test_the_figures_are_the_same(source):
    assert [trace.run for trace in FiguresOnly(source).traces()] == [trace.run for trace in source.traces()]


def test_search_cannot_probe_for_content(source):
    limited = FiguresOnly(source)
    assert source.runs(search=SECRET, search_content=True).total == 1
    assert limited.runs(search=SECRET, search_content=True).total == 0
    assert limited.runs(search="clerk").total == 1


def test_findings_stay_but_quote_nothing(source):
    (full,), (limited,) = (findings(one.trace(PRIVATE_ID)) for one in (source, FiguresOnly(source)))
    assert SECRET in full.evidence
    assert limited.title == full.title
    assert SECRET not in limited.evidence


@pytest.mark.parametrize("grouping", [{"by": "input.value"}, {"by": "framework", "pair_by": "user.id"}])
def test_grouping_by_an_unlisted_attribute_is_refused(source, grouping):
    with pytest.raises(NotAllowedError, match="--allow-attribute"):
        FiguresOnly(source).samples(**grouping)


def test_an_attribute_named_like_a_field_stays_hidden(tmp_path):
    spans = run(agent("a", 0, 1), framework=None, attrs=dict.fromkeys(RUN_FIELDS, SECRET))
    with closing(open_source([write(tmp_path / "a.jsonl", spans)])) as source:
        assert SECRET not in repr([FiguresOnly(source).samples(field) for field in RUN_FIELDS])


def test_the_owner_can_allow_an_attribute(source):
    limited = FiguresOnly(source, ["task"])
    assert "task-0" in {sample.group for sample in limited.samples("task")}
    assert "task" in next(limited.traces()).spans[0].attributes


def test_sql_is_refused(source):
    with pytest.raises(NotAllowedError):
        FiguresOnly(source).sql("select 1")
