"""Conversations with real agents, recorded by samespan and read back by `show --session`."""

import contextlib

import pytest

import samespan as library
from tests.parity import departures, drivers
from tests.support import Call, Reply

pytestmark = pytest.mark.filterwarnings("ignore:Resolved model mismatch")

FORECAST = "Rain until 14:30, then 17 degrees."
LOOKS_UP = Reply(calls=[Call("weather", {"city": "Oslo"})])
FIRST_TURN = ["Weather?", '{"city": "Oslo"}', FORECAST, "Rain."]


async def weather(city: str) -> str:
    """Tell the weather in a city."""
    return FORECAST


@pytest.fixture(params=drivers.FRAMEWORKS)
def column(request):
    return request.param


@pytest.fixture
def driver(column, telemetry):
    loaded = drivers.load(column)
    getattr(library, f"instrument_{column}")(capture_content=True)
    return loaded


@pytest.fixture
def guide(driver, server):
    def make(*replies, name="guide", **options):
        server.script(name, *replies)
        return driver.agent(name, driver.model(server.url, name), system="Be brief.", **options)

    return make


@contextlib.contextmanager
def recording(folder):
    with contextlib.closing(library.record(folder)), library.session("talk"):
        yield


def needs(column, scenario):
    if departures.of(column, "LACKS", scenario):
        pytest.skip(f"{column} cannot play {scenario}")


def conversation(samespan, folder):
    turns = samespan("show", "--session", "talk", folder, "--json").json["turns"]
    messages = [one for turn in turns for one in turn["messages"] if one["role"] != "system"]
    return [part["text"] for one in messages for part in one["parts"]]


@pytest.mark.parametrize("limit", [65536, 600])
async def test_a_chat_has_each_message_once_and_why_finds_the_old_result(
    column, driver, guide, samespan, tmp_path, limit
):
    needs(column, "second_turn")
    library.configure(max_content_bytes=limit)
    agent = guide(LOOKS_UP, "Rain.", "ok", "ok", "It will be 17 degrees.", tools=[weather], remembers=True)
    with recording(tmp_path):
        for question in ("Weather?", "yes", "yes", "How warm?"):
            await driver.ask(agent, question)
    later = ["yes", "ok", "yes", "ok", "How warm?", "It will be 17 degrees."]
    assert conversation(samespan, tmp_path) == FIRST_TURN + later
    feeds = samespan("why", "last", tmp_path, "--json").json["fed_by"]
    assert [(feed["span"]["tool"], feed["turns_earlier"]) for feed in feeds if feed["message"]] == [
        ("weather", 3)
    ]


async def test_a_resumed_run_repeats_nothing_and_is_found_from_its_pause(
    column, driver, guide, samespan, tmp_path
):
    needs(column, "confirmed")
    agent = guide(LOOKS_UP, "Rain.", confirmed=[weather])
    with recording(tmp_path):
        await driver.decide(agent, await driver.ask_until_paused(agent, "Weather?"), allow=True)
    assert conversation(samespan, tmp_path) == FIRST_TURN
    paused = samespan("show", "last", tmp_path, "--status", "paused", "--json").json["neighbours"]
    assert paused["resumed_by"] == [paused["next"]]


async def test_a_handoff_repeats_nothing(column, driver, guide, samespan, tmp_path):
    needs(column, "handoff")
    scout = guide(Reply(calls=[Call("transfer_to_writer", {})]), name="scout", hands_to="writer")
    with recording(tmp_path):
        await driver.run_team(driver.swarm([scout, guide("Rain.", name="writer")], "desk"), "Weather?")
    question, _, result, answer = conversation(samespan, tmp_path)
    assert (question, answer) == ("Weather?", "Rain.") and "writer" in result
