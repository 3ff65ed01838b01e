import json
import socket
from contextlib import closing
from dataclasses import replace
from functools import partial
from zoneinfo import ZoneInfo

import clickhouse_connect
import pytest

from samespan_analysis.base import limits
from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Filter, NameSearch, ScoreTest
from samespan_analysis.model.traces import split_into_runs
from samespan_analysis.store.clickhouse import session
from samespan_analysis.store.opening import open_source
from samespan_analysis.store.sql.source import RunKey
from tests.analysis import priced_calls, runs
from tests.analysis.builders import T0, agent, chat, logs_request, request, run, span, tool, write
from tests.analysis.random_runs import random_requests, random_scores
from tests.analysis.store import searches
from tests.analysis.store.answers import approx, exact
from tests.analysis.store.clickhouse import collector

pytest.importorskip("chdb")

ADDRESS = "clickhouse://127.0.0.1:1"
HOUR = 3600 * 10**9
ODD_SESSION = "it's \\ 会话 {x:String} $table %s"
PRICES = '["qwen-*"]\ninput = 0.4\noutput = 1.2\ncache_read = 0.1\n'


@pytest.fixture(scope="module")
def server():
    """The real engine and client, in this process. Each connection's arguments land in `server.asked`."""
    get_client = clickhouse_connect.get_client
    with closing(get_client(interface="chdb")) as client, pytest.MonkeyPatch.context() as patch:

        def embedded(**arguments):
            client.asked = arguments
            return get_client(interface="chdb")

        client.over_http = get_client
        patch.setattr(clickhouse_connect, "get_client", embedded)
        yield client


@pytest.fixture(scope="module")
def engines(server, tmp_path_factory):
    """The same runs in a file and in ClickHouse."""
    folder, requests = tmp_path_factory.mktemp("both"), random_requests(seed=5, count=400)
    logs = logs_request(random_scores(6, requests))
    (folder / "runs.jsonl").write_text("".join(json.dumps(one) + "\n" for one in [*requests, logs]))
    (folder / "prices.toml").write_text(PRICES)
    collector.create_table(server, "mixed")
    collector.export(server, requests, "mixed")
    collector.create_logs_table(server, "judged")
    collector.export_logs(server, [logs], "judged")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMESPAN_CACHE_DIR", str(folder / "cache"))
        patch.setattr(session, "PAGE_SPANS", 1000)
        places = (folder / "runs.jsonl", f"{ADDRESS}?table=mixed&logs=judged")
        sources = [open_source([place], prices=folder / "prices.toml") for place in places]
        yield sources
    for source in sources:
        source.close()


def agree(engines, question):
    files, clickhouse = map(question, engines)
    assert exact(clickhouse) == approx(files)
    return files


def test_every_run_is_the_same_in_both_engines(engines):
    found = agree(engines, lambda source: source.runs(limit=1000)).runs
    assert {one.status for one in found} == {"ok", "error", "limit", "cancelled", "incomplete"}
    assert any(one.run_id != one.trace_id and one.scores and one.shared_span_ids for one in found)


def test_both_engines_give_each_run_the_figures_and_scores_that_its_trace_does(engines):
    """They are worked out in SQL for lists and totals, and in Python for one trace."""
    for source in engines:
        keys = [RunKey(one, one, 1) for one in {one.trace_id: 0 for one in source.runs(limit=1000).runs}]
        batches = source._read(keys, Filter())
        whole = [trace for batch in batches for trace in split_into_runs(*batch) if trace.run.is_run]
        whole.sort(key=lambda trace: (trace.start_ns, trace.run.run_id))
        assert exact(source.runs(order="oldest", limit=1000).runs) == approx([one.run for one in whole])
        assert exact(list(map(outline, source.traces()))) == approx(list(map(outline, whole)))
        assert source.totals().totals.cost == pytest.approx(
            sum(one.run.weight * (one.totals.cost or 0) for one in whole)
        )


def outline(trace):
    spans = [(one.span_id, one.run_id, one.agent, one.counts_call, one.counts_tokens) for one in trace.spans]
    return trace.run, trace.scores, spans


@pytest.mark.parametrize("runs_kept", [0, 10**6])
def test_a_table_too_large_to_keep_in_memory_gives_the_same(engines, runs_kept, monkeypatch, request):
    monkeypatch.setattr(session, "MAX_SPANS_STORED", 0)
    monkeypatch.setattr(session, "MAX_SPANS_OF_STORED_RUNS", runs_kept)
    engines[1]._session.expire()
    request.addfinalizer(engines[1]._session.expire)
    where = Filter(since_ns=T0 + 1)
    assert agree(engines, lambda source: source.runs(where, limit=1000)).total > 300
    assert agree(engines, lambda source: source.totals_by("model", where))


def test_each_span_is_in_a_run_or_outside_all(engines):
    outside = agree(engines, lambda source: [trace.run for trace in source.outside_runs()])
    in_runs = engines[0].runs(limit=1000).runs
    assert outside
    assert sum(one.spans for one in [*outside, *in_runs]) == engines[0].totals().spans


def test_scores_are_the_same(engines):
    assert any(one.run_id is None for one in agree(engines, lambda source: list(source.scores())))
    correct, tone = agree(engines, lambda source: source.score_totals())
    assert (correct.name, set(tone.labels)) == ("correct", {"good", "bad"})


def test_one_run_of_several_opens_the_same(engines):
    wanted = next(one for one in engines[0].runs(limit=1000).runs if one.scores and one.shared_span_ids)
    assert exact(agree(engines, lambda source: outline(source.trace(wanted.run_id)))[0]) == approx(wanted)


def test_both_engines_price_hosts_tiers_and_lifetimes(server, tmp_path):
    requests = [request(spans) for spans in priced_calls.runs()]
    (tmp_path / "runs.jsonl").write_text("".join(json.dumps(one) + "\n" for one in requests))
    (tmp_path / "prices.toml").write_text(priced_calls.PRICES)
    collector.create_table(server)
    collector.export(server, requests)
    for place in (tmp_path / "runs.jsonl", ADDRESS):
        with closing(open_source([place], prices=tmp_path / "prices.toml")) as source:
            for found in (source.runs(limit=1000).runs, [trace.run for trace in source.traces()]):
                assert {one.session: one.totals.cost for one in found} == pytest.approx(priced_calls.COSTS)
            assert source.streams_without_usage() == {"agentscope": 1}
            assert source.streams_without_usage(Filter(session="standard")) == {}


def test_names_are_the_same(engines):
    assert agree(engines, lambda source: source.names(search="PLAN")) == [
        "invoke_agent planner",
        "invoke_workflow planner",
        "planner",
    ]
    assert {"s1", "shop", "crewai", "gpt-4o", "search", "429"} <= set(
        agree(engines, lambda source: source.names())
    )


@pytest.mark.parametrize("by", ["agent", "model", "session", "tool"])
def test_totals_by_group_are_the_same(engines, by):
    assert len(agree(engines, lambda source: source.totals_by(by))) >= 2


@pytest.mark.parametrize(
    ("by", "pair_by"), [("framework", None), ("task", "model"), ("service.name", "route")]
)
def test_samples_are_the_same(engines, by, pair_by):
    samples = agree(engines, lambda source: source.samples(by, pair_by=pair_by))
    assert len({sample.group for sample in samples}) >= 2


@pytest.mark.parametrize("order", ["oldest", "slowest", "failures", "session"])
def test_pages_are_the_same(engines, order):
    assert len(agree(engines, lambda source: source.runs(order=order, offset=30, limit=20)).runs) == 20


@pytest.mark.parametrize(
    ("search", "content", "any_found"),
    [("éCRIV", False, True), ("zürich", False, False), ("zürich", True, True)],
)
def test_search_is_the_same(engines, search, content, any_found):
    where = Filter(text=search, names_only=None if content else NameSearch())
    page = agree(engines, lambda source: source.runs(where))
    assert (page.total > 0) is any_found


@pytest.mark.parametrize(
    "where",
    [
        Filter(),
        Filter(since_ns=T0 + 40 * HOUR + 10**6, until_ns=T0 + 90 * HOUR + 10**6, status="failed"),
        Filter(service="mail", agent="planner", framework="crewai"),
        Filter(session=ODD_SESSION),
        Filter(user="ann", attributes=(("task", "3"), ("route", "/a"))),
        Filter(scores=(ScoreTest("correct", "<", 1), ScoreTest("tone", "=", "good"))),
    ],
)
def test_filters_are_the_same(engines, where):
    engines[1]._session.expire()  # or it would answer from what it prepared for a wider filter
    assert agree(engines, lambda source: source.totals(where)).runs > 0
    agree(engines, lambda source: source.totals_by("model", where))


def test_what_was_prepared_serves_narrower_filters_only(engines, monkeypatch):
    prepare, prepared = session.Session._prepare, []
    monkeypatch.setattr(session.Session, "_prepare", lambda self: prepared.append(prepare(self)))
    engines[1]._session.expire()
    wide = Filter(since_ns=T0 + 40 * HOUR, text="zürich")
    narrow = replace(wide, since_ns=T0 + 60 * HOUR, until_ns=T0 + 90 * HOUR, session="s1")
    for where, times in (
        (replace(wide, text=None), 1),
        (narrow, 1),
        (wide, 1),
        (replace(wide, since_ns=None), 2),
    ):
        assert agree(engines, partial(lambda where, source: source.totals(where), where)).runs > 0
        assert len(prepared) == times


def test_groups_periods_and_lists_are_the_same(engines):
    zone = ZoneInfo("America/St_Johns")
    assert len(agree(engines, lambda source: source.groups(["day", "user", "route"], zone=zone))) > 20
    first, last = agree(engines, lambda source: source.time_range())
    assert agree(engines, lambda source: source.periods(Filter(), first, (last - first) // 7, 9))[7].runs
    assert agree(engines, lambda source: source.time_range(Filter(agent="nobody"))) is None
    listed = agree(engines, lambda source: list(source.all_runs(order="session")))
    assert listed == engines[0].runs(order="session", limit=1000).runs


def test_suggestions_are_the_same(engines):
    for field in ("agent", "user", "route"):
        assert len(agree(engines, partial(lambda field, source: source.values(field), field))) == 2
    assert agree(engines, lambda source: source.values("session", search="IT'S")) == [ODD_SESSION]
    assert {"route", "service.name"} < set(agree(engines, lambda source: source.attribute_names()))


def test_a_report_is_given_what_the_filters_match(engines):
    ids = [one.run_id for one in engines[0].all_runs()]
    found = agree(engines, lambda source: {k: v.texts for k, v in source.matchable(Filter(), ids).items()})
    chosen = engines[0].all_runs(Filter(text="in zürich"))
    assert {one.run_id for one in chosen} == {key for key in ids if "sunny in zürich" in found[key]}
    held, pair = engines[0].matchable(Filter(), ids), ("route", "/b")
    chosen = engines[0].all_runs(Filter(attributes=(pair,)))
    assert {one.run_id for one in chosen} == {key for key in ids if pair in held[key].attributes}


@pytest.mark.parametrize("as_json", [False, True])
def test_a_search_finds_what_people_read(server, as_json):
    collector.create_table(server, "read", as_json=as_json)
    collector.export(server, [request(spans) for spans in searches.runs()], "read")
    with closing(open_source([f"{ADDRESS}?table=read"])) as source:
        wanted = dict(list(searches.FOUND.items())[:: 4 if as_json else 1])
        assert {text: searches.found(source, text) for text in wanted} == wanted


def test_names_that_a_search_must_miss_or_find_are_the_same(engines):
    where = Filter(text="s1", names_only=NameSearch(missed=("s1",), found=(ODD_SESSION,)))
    assert agree(engines, lambda source: source.values("session", where)) == [ODD_SESSION]


def test_a_run_must_hold_both_searches(engines):
    def total(**texts):
        return agree(engines, lambda source: source.runs(Filter(**texts)).total)

    assert 0 < total(text="s1", fixed_text="zürich") < engines[0].runs(Filter(text="zürich")).total


def test_a_user_query_takes_a_search(engines):
    where = Filter(text="zürich", attributes=(("task", "t1"),), session="s1")
    (count,) = agree(engines, lambda source: rows(source, "SELECT count(*) FROM runs", where))[0]
    assert count == engines[0].runs(where).total > 0


def test_a_filter_is_a_value_and_never_sql(engines):
    assert agree(engines, lambda source: source.totals(Filter(session="' OR 1 = 1 --"))).runs == 0


def test_whole_traces_and_user_queries_are_the_same(engines):
    where = Filter(session="s1")
    assert agree(engines, lambda source: [trace.run for trace in source.traces(where, limit=30)])
    query = "SELECT agent, attributes['task'], count(*), sum(cost) FROM spans GROUP BY ALL ORDER BY ALL"
    assert agree(engines, lambda source: rows(source, query, where))
    assert agree(engines, lambda source: rows(source, "FROM scores ORDER BY ALL", where))


def rows(source, query, where):
    with source.sql(query, where) as found:
        return list(found.rows)


def test_plain_runs_never_leave_the_server(server, samespan, monkeypatch):
    collector.create_table(server)
    named = {"attrs": {"gen_ai.agent.name": "a"}}
    steps = agent("a", 0, 90, chat(0, 50, span("POST", 1, 49), **named), tool("t", 30, 70, **named))
    collector.export(server, [request(run(span("GET /", 0, 100, steps)))])
    monkeypatch.setattr(session, "split_into_runs", None)
    metrics = samespan("compare", ADDRESS, "--json").json["groups"][0]["metrics"]
    assert [metrics[key]["mean"] for key in ("model_ms", "tool_ms", "own_ms", "input_tokens")] == [
        50,
        20,
        20,
        10,
    ]


def test_a_trace_comes_with_content_events_and_links_and_new_rows_are_seen(server):
    collector.create_table(server)
    with closing(open_source([ADDRESS])) as source:
        assert source.totals().runs == 0
        asked = chat(0, 5, input="Hi", attrs={"gen_ai.response.finish_reasons": ["length"]})
        failed = tool("t", 5, 9, error="E", message="no", events=[("exception", {"a": "b"})], links=[asked])
        collector.export(server, [request(run(agent("a", 0, 9, asked, failed), trace_id="ab" * 16))])
        assert [source.refresh(), source.refresh(), source.totals().runs] == [True, False, 1]
        _, call, used = source.trace("ABAB").spans
    assert call.attributes["gen_ai.input.messages"][0]["parts"][0]["content"] == "Hi"
    assert call.attributes["gen_ai.response.finish_reasons"] == ["length"]
    assert (used.status_message, used.events[0].attributes, used.links[0].span_id) == (
        "no",
        {"a": "b"},
        call.span_id,
    )


def test_the_explaining_commands_say_the_same(server, samespan, tmp_path):
    settings = {"gen_ai.request.max_tokens": 5, "gen_ai.request.temperature": 0.2, "gen_ai.request.seed": "x"}
    cut = chat(0, 5, attrs={"gen_ai.response.finish_reasons": ["length"], **settings})
    first = run(agent("a", 0, 9, cut), trace_id="1" * 32, at=-3 * 86_400_000)
    resumed = run(agent("a", 0, 9, links=[("1" * 32, cut.span_id)]), trace_id="2" * 32)
    others = runs.team(), runs.failed(at=2000), runs.private(), runs.hostile(), *runs.guesses()
    collector.create_table(server)
    collector.export(server, [request(spans) for spans in (first, resumed, *others)])
    path = write(tmp_path / "t.jsonl", first, resumed, *others)
    for command, *options in (
        [["show", runs.TEAM_ID], "--content"],
        [["show", "last"], "--status", "failed", "--since", "2026-05-28T00:00Z"],
        [["why", "aaaa"], "--json"],
        [["why", "2222"], "--json", "--since", "2026-05-28T00:00Z"],
        [["diff", "1111", runs.TEAM_ID], "--json"],
        [["diagnose"], "--json"],
    ):
        files, clickhouse = (samespan(*command, place, *options) for place in (path, ADDRESS))
        assert (files.code, files.err) == (0, "")
        assert clickhouse.out.splitlines() == files.out.splitlines()


def test_sql_refuses_to_copy_too_much(engines, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SPANS_COPIED", 100)
    with pytest.raises(UserError, match="at most 100 spans"):
        rows(engines[1], "SELECT 1", Filter())


def test_the_address_and_the_password_reach_the_client(server, samespan, monkeypatch):
    collector.create_table(server)
    samespan("summary", "clickhouses://r%40d:p%2Fw@127.0.0.1/otel")
    wanted = {"interface": "https", "port": 8443, "username": "r@d", "password": "p/w", "database": "otel"}
    assert wanted.items() <= server.asked.items()
    monkeypatch.setenv("SAMESPAN_CLICKHOUSE_PASSWORD", "from-env")
    samespan("summary", ADDRESS)
    assert server.asked["password"] == "from-env"


@pytest.mark.parametrize("rest", ["?table=missing", "?table=a;DROP TABLE mixed", "?other=1", "x"])
def test_a_wrong_address_is_one_line_without_the_password(server, samespan, rest):
    result = samespan("summary", f"clickhouse://me:hunter2@127.0.0.1:1{rest}")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "ClickHouse" in result.err
    assert "hunter2" not in result.err


def test_a_server_that_is_down_is_one_line(server, samespan, monkeypatch):
    monkeypatch.setattr(clickhouse_connect, "get_client", server.over_http)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = samespan("summary", f"clickhouse://me:hunter2@127.0.0.1:{closed.getsockname()[1]}")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "refused" in result.err
    assert "hunter2" not in result.err
