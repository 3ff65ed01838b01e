from contextlib import closing

import pytest

import samespan as library
from samespan_analysis.model.source import Filter
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, run, tool, write
from tests.parity import drivers
from tests.support import Call, Reply


@pytest.fixture
def path(tmp_path):
    def turn(name, said, user, tenant, at, **more):
        steps = chat(0, 1, input=said), tool("pay", 1, 2, **more)
        attrs = {"user.id": user, "tenant": tenant, "paid": tenant == "acme"}
        return run(agent(name, 0, 3, *steps), at=at, attrs=attrs)

    return write(
        tmp_path / "t.jsonl",
        turn("support", 'I said "refund now"', "u7", "acme", 0),
        turn("support", "Hello", "u7", "a=b", 10, error="OSError", message="cannot open C:\\temp"),
        turn("billing", "Hello", "u8", "acme", 86_400_000),
    )


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        (["--user", "u7"], 2),
        (["--attribute", "tenant=a=b"], 1),
        (["--attribute", "tenant=acme", "--attribute", "user.id=u8"], 1),
        (["--search", 'SAID "refund now"'], 1),
        (["--search", "C:\\temp", "--user", "u7"], 1),
        (["--search", "role"], 0),
    ],
)
def test_commands_filter_by_user_attribute_and_text(samespan, path, options, runs):
    done = samespan("summary", path, *options, "--json")
    assert (done.json["runs"], done.err) == (runs, "")
    assert samespan("sql", "SELECT count(*) AS n FROM runs", path, *options, "--json").json == [{"n": runs}]


def test_an_id_is_looked_for_among_the_runs_that_a_search_finds(samespan, path):
    (row,) = samespan("sql", "SELECT run_id FROM runs WHERE user = 'u8'", path, "--json").json
    codes = [
        samespan("show", row["run_id"][:12], path, "--search", text).code for text in ("hello", "refund")
    ]
    assert codes == [0, 2]


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (["--agent", "Suport"], "no run has the agent 'Suport'; did you mean 'support'?"),
        (["--since", "2026-05-29", "--until", "2026-05-29"], "the range is empty"),
        (["--user", "dana"], "no run has the user 'dana'; they have 'u7', 'u8'"),
        (["--attribute", "tennant=acme"], "no run has an attribute named 'tennant'; did you mean 'tenant'?"),
        (["--attribute", "tenant=ACME"], "no run has 'ACME' as its attribute 'tenant'; did you mean 'acme'?"),
        (
            ["--user", "u8", "--until", "2026-05-29T00:00Z"],
            "no run in this time has the user 'u8'; they have",
        ),
    ],
)
def test_a_near_miss_says_what_is_close(samespan, path, options, warning):
    assert warning in samespan("summary", path, *options, "--json").err


def test_a_time_from_sql_chooses_its_run_in_any_zone(samespan, path, local_zone):
    local_zone("Asia/Shanghai")
    for form in ([], ["--csv"]):
        printed = samespan("sql", "SELECT max(start_time) FROM runs", path, *form).out.splitlines()[-1]
        assert [one["user"] for one in samespan("runs", path, "--until", printed, "--json").json] == [
            "u7"
        ] * 2
        assert [one["user"] for one in samespan("runs", path, "--since", printed, "--json").json] == ["u8"]
    local_zone("America/Denver")
    assert len(samespan("runs", path, "--since", printed, "--json").json) == 1


def test_compare_says_how_to_go_by_the_user(samespan, path):
    assert "did you mean 'user.id'?" in samespan("compare", path, "--by", "user").err


def test_names_that_exist_but_never_together_are_no_slip(samespan, path):
    done = samespan("summary", path, "--user", "u8", "--agent", "support", "--json")
    assert (done.json["runs"], done.err) == (0, "")


@pytest.mark.parametrize("text", ["tenant", "=acme", "tenant="])
def test_an_attribute_needs_a_name_and_a_value(samespan, path, text):
    done = samespan("summary", path, "--attribute", text)
    assert (done.code, "write it like tenant=acme" in done.err) == (2, True)


def test_load_takes_the_same_filters(path):
    assert len(library.load(path, user="u7", search="hello")) == 1
    assert len(library.load(path, attribute={"paid": True, "tenant": "acme"})) == 2
    assert len(library.load(path, attribute="tenant=a=b")) == 1
    with pytest.warns(UserWarning, match="did you mean 'billing'"):
        assert len(library.load(path, agent="biling")) == 0


@pytest.mark.parametrize("framework", drivers.FRAMEWORKS)
async def test_a_real_run_is_found_by_what_was_said_in_it(framework, server, telemetry, tmp_path):
    def find_file(folder: str) -> str:
        """Find a file."""
        return 'The 发票 is marked "paid twice".'

    driver = drivers.load(framework)
    getattr(library, f"instrument_{framework}")(capture_content=True)
    server.script("m", Reply(calls=[Call("find_file", {"folder": "C:\\temp"})]), "Done.")
    clerk = driver.agent("clerk", driver.model(server.url, "m"), system="Be brief.", tools=[find_file])
    with closing(library.record(tmp_path / "traces")), library.session(user_id="u7"):
        await driver.ask(clerk, 'She said "refund now".')

    with closing(open_source([tmp_path / "traces"])) as source:
        texts = ('said "refund now"', "C:\\temp", '发票 is marked "paid', "role", "parts", "folder")
        assert [source.runs(Filter(user="u7", text=text)).total for text in texts] == [1, 1, 1, 0, 0, 0]
