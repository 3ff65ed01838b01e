import re
from contextlib import closing
from dataclasses import replace

import pytest

from samespan_analysis.analyses.diagnose.run import findings
from samespan_analysis.analyses.filters import near_misses
from samespan_analysis.model.source import RUN_FIELDS, Filter, RunPage
from samespan_analysis.store.allowed_attributes import ALLOWED_ATTRIBUTES
from samespan_analysis.store.figures_only import FiguresOnly, NotAllowedError
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, run, write
from tests.analysis.runs import ADDRESS, PHONE, PRIVATE_ID, SECRET, personal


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
    whole = [trace.run for trace in source.traces()]
    assert [trace.run for trace in FiguresOnly(source, ["user.id"]).traces()] == whole
    assert [trace.run for trace in FiguresOnly(source).traces()] == [replace(one, user=None) for one in whole]


def test_search_cannot_probe_for_content(source):
    limited = FiguresOnly(source)
    assert source.runs(Filter(text=SECRET)).total == 1
    assert limited.runs(Filter(text=SECRET)).total == 0
    assert limited.runs(Filter(text="clerk")).total == 1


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


@pytest.fixture
def masked(tmp_path):
    with closing(open_source([write(tmp_path / "personal.jsonl", *personal(), service=ADDRESS)])) as opened:
        yield FiguresOnly(opened)


def test_no_answer_holds_an_address_or_a_phone_number(masked):
    answers = [
        [trace.spans for trace in masked.traces()],
        masked.runs(),
        masked.names(),
        [masked.totals_by(by) for by in ("agent", "model", "session", "tool")],
        [masked.samples(by, pair_by=by) for by in (*RUN_FIELDS, "gen_ai.conversation.id", "session.id")],
    ]
    assert all("REDACTED" in repr(answer) for answer in answers)
    assert not re.search(f"dana|example|{PHONE}", repr(answers))


@pytest.mark.parametrize(
    "name",
    [
        f"user-{PHONE}",
        f"sms_{PHONE}_7",
        f"whatsapp:+{PHONE}",
        "call-415-555-2671",
        "(415) 555-2671",
        "u13812345678@qq.com",
        "会话13812345678",
        "GET /u/dana%40example.com",
    ],
)
def test_an_id_in_any_usual_shape_is_masked(name, tmp_path):
    with closing(open_source([write(tmp_path / "t.jsonl", run(agent("a", 0, 1), session=name))])) as source:
        shown = FiguresOnly(source).runs().runs[0].session
    assert "REDACTED" in shown
    assert not re.search("2671|5678|dana", re.sub(r"\[REDACTED.*?\]", "", shown))


@pytest.mark.parametrize(
    "name", ["claude-sonnet-4-5-20250929", "gpt-4o-2024-08-06", "claude-3-5-sonnet@20240620", "order-77120"]
)
def test_an_ordinary_name_is_not(name, tmp_path):
    with closing(
        open_source([write(tmp_path / "t.jsonl", run(chat(0, 1, model=name), session=name))])
    ) as source:
        assert FiguresOnly(source).runs() == source.runs()


def test_masked_names_stay_apart_and_filter_and_search(masked):
    sessions = masked.totals_by("session")
    assert [session.runs for session in sessions] == [2, 1]
    for session in sessions:
        assert masked.totals(Filter(session=session.name)).runs == session.runs
        assert masked.runs(Filter(text=session.name)).total == session.runs
    newest = masked.runs().runs[0]
    where = Filter(agent=newest.agents[0], framework=newest.frameworks[0], service=newest.service)
    assert masked.runs(where).runs == [trace.run for trace in masked.traces(where)] == [newest]
    assert masked.runs(Filter(text="CHAT:"), offset=1, limit=1) == RunPage(masked.runs().runs[1:2], 3)


def test_a_guess_at_what_is_masked_finds_nothing(masked):
    assert [masked.runs(Filter(text=guess)).total for guess in ("dana", ADDRESS, "1415555", "k@ex")] == [
        0
    ] * 4
    assert masked.names(search="dana") == []
    assert masked.totals(Filter(session=f"chat:{ADDRESS}")).runs == 0
    assert masked.totals(masked.mask_filter(Filter(session=f"chat:{ADDRESS}"))).runs == 2


def test_no_suggestion_or_group_holds_what_is_masked_and_each_can_be_chosen(masked):
    fields = ("service", "session", "agent", "framework", "gen_ai.conversation.id")
    answers = [list(map(masked.values, fields)), masked.groups([*RUN_FIELDS, "day", "service.name"])]
    ids = [one.run_id for one in masked.all_runs()]
    answers += [list(masked.all_runs()), masked.matchable(Filter(), ids)]
    assert all("REDACTED" in repr(answer) for answer in answers)
    assert not re.search(f"dana|example|{PHONE}", repr(answers))
    assert masked.values("session", search="dana") == []
    pairs = [("gen_ai.conversation.id", one) for one in (*masked.values(fields[-1]), f"chat:{ADDRESS}")]
    assert sorted(masked.runs(Filter(attributes=(pair,))).total for pair in pairs) == [0, 1, 2]
    assert not re.search("dana@", repr(near_misses(masked, Filter(session="chat:dana"))))


@pytest.mark.parametrize(
    "question",
    [
        lambda source: source.runs(Filter(user=SECRET)),
        lambda source: source.runs(Filter(user="[hidden 1]")),
        lambda source: source.totals(Filter(attributes=(("task", "task-0"),))),
        lambda source: source.values("user"),
        lambda source: source.values("gen_ai.input.messages"),
        lambda source: source.groups(["day", "user"]),
        lambda source: source.groups(["task"]),
    ],
)
def test_a_hidden_attribute_is_neither_shown_nor_tested(source, question):
    with pytest.raises(NotAllowedError, match="--allow-attribute"):
        question(FiguresOnly(source))


def test_only_allowed_attributes_are_suggested(source):
    limited = FiguresOnly(source, ["user.id"])
    assert set(limited.attribute_names()) - ALLOWED_ATTRIBUTES == {"user.id"}
    assert (limited.values("user"), limited.runs(Filter(user=SECRET)).total) == ([SECRET], 1)
    assert SECRET not in repr(FiguresOnly(source).matchable(Filter(), [PRIVATE_ID]))


def test_the_filters_of_the_owner_work_and_do_not_show(source):
    limited = FiguresOnly(source)
    where = limited.mask_filter(Filter(user=SECRET, attributes=(("user.id", SECRET),), text=SECRET))
    assert [one.run_id for one in limited.runs(where).runs] == [PRIVATE_ID]
    assert SECRET not in repr(where)
