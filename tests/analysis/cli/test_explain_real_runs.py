"""Faults planted in real agents, recorded by samespan and read back by the command."""

import contextlib
import time

import pytest

import samespan as library
from tests.parity import drivers
from tests.support import Call, Reply, Usage

CITIES = ["Oslo", "Rome", "Lima", "Pune", "Kyiv", "Nice", "Bern"]


def weather(city: str) -> str:
    """Tell the weather in a city."""
    if city == "Atlantis":
        raise LookupError("that city sank")
    if city == "Slough":
        time.sleep(1.3)
    return "" if city == "Nowhere" else f"Light rain is falling on {city} this afternoon."


def look_up(*cities):
    return [Reply(calls=[Call("weather", {"city": city})]) for city in cities]


class Studio:
    def __init__(self, driver, server, folder):
        self.driver, self.server, self.folder = driver, server, folder

    def agent(self, *replies, name="guide", **options):
        self.server.script(name, *replies)
        model = self.driver.model(self.server.url, name)
        return self.driver.agent(name, model, system="Be brief.", tools=[weather], **options)

    @contextlib.contextmanager
    def recording(self):
        with contextlib.closing(library.record(self.folder)):
            yield

    async def play(self, *replies, fails=False, **options):
        with (
            self.recording(),
            pytest.raises(Exception, match="scripted") if fails else contextlib.nullcontext(),
        ):
            await self.driver.ask(self.agent(*replies, **options), "How is the weather?")

    async def warm_up(self):
        """A client's first call imports much, which can make it a true latency outlier."""
        await self.driver.ask(self.agent(*look_up("Oslo"), "Rain."), "Ready?")

    async def relay(self, city, report, advice):
        """A scout looks up the weather, and a guide goes on from its report."""
        if self.driver.__name__.endswith("agentscope"):
            # Its workflows take a step's result only through this tool.
            report, advice = (
                Reply(calls=[Call("GenerateStructuredOutput", {"handover": said})])
                for said in (report, advice)
            )
        members = [self.agent(*look_up(city), report, name="scout"), self.agent(advice)]
        with self.recording():
            await self.driver.run_team(self.driver.relay(members, "desk"), "What shall I wear?")


@pytest.fixture(params=drivers.FRAMEWORKS)
def studio(request, server, telemetry, tmp_path):
    driver = drivers.load(request.param)
    getattr(library, f"instrument_{request.param}")(capture_content=True)
    return Studio(driver, server, tmp_path / "traces")


@pytest.fixture(params=[True, False], ids=["content", "no content"])
def content(request, studio):
    library.configure(capture_content=request.param)
    return request.param


@pytest.fixture
def problems(studio, samespan):
    def diagnose():
        result = samespan("diagnose", studio.folder, "--json")
        assert (result.code, result.err) == (0, "")
        report = result.json
        assert report["runs"] > 0
        assert all(e["evidence"] and e["suggestion"] for one in report["problems"] for e in one["examples"])
        return [(one["rule"], one["severity"], one["title"]) for one in report["problems"]]

    return diagnose


async def test_healthy_runs_give_no_finding(studio, content, problems):
    await studio.warm_up()
    await studio.play("Hello.")
    await studio.play(*look_up(*CITIES), "Rain everywhere.")
    await studio.play(Reply(calls=[Call("weather", {"city": city}) for city in CITIES[:3]]), "Rain.")
    await studio.relay("Oslo", "Rain.", "Take a coat.")
    assert problems() == []


async def test_root_causes(studio, content, problems, samespan):
    await studio.play(*look_up("Atlantis"), Reply(status=401), fails=True)
    assert problems() == [
        ("root_cause", "error", "model guide failed with 401"),
        ("root_cause", "warning", "tool weather failed with LookupError"),
    ]
    why = samespan("why", "last", studio.folder, "--json").json
    assert why["span"]["error_type"] == "401"
    assert [feed["span"]["name"] for feed in why["fed_by"]] == ["execute_tool weather", "chat guide"]
    assert [feed["inferred"] for feed in why["fed_by"]] == [not content] * 2


async def test_empty_result(studio, problems):
    await studio.play(*look_up("Oslo", "Nowhere"), "It is sunny.")
    assert problems() == [("empty_result", "warning", "an empty result of tool weather was used")]


async def test_repeated_call(studio, problems):
    await studio.play(*look_up("Oslo", "Oslo", "Oslo"), "Rain.")
    assert problems() == [
        ("repeated_call", "warning", "tool weather was called repeatedly with the same input")
    ]


async def test_limit_hit(studio, content, problems):
    await studio.play(*look_up(*CITIES), max_steps=2)
    assert problems() == [("limit_hit", "error", "agent guide hit its iteration limit")]


async def test_cut_answer(studio, content, problems):
    await studio.play(Reply("It is rain", finish="length"))
    assert problems() == [("cut_answer", "warning", "an answer of model guide was cut by length")]


async def test_slow_call(studio, problems):
    library.configure(capture_content=False)
    await studio.warm_up()
    await studio.play(*look_up(*CITIES), "Rain.")
    await studio.play(*look_up("Slough"), "Rain.")
    assert ("slow_call", "warning", "tool weather was far slower than usual") in problems()


async def test_runaway_context(studio, content, problems):
    sizes = {"Oslo": 800, "Rome": 9000, "Lima": 21_000}
    growing = [
        Reply(calls=[Call("weather", {"city": city})], usage=Usage(size)) for city, size in sizes.items()
    ]
    await studio.play(*growing, Reply("Rain.", usage=Usage(40_000)))
    assert problems() == [("runaway_context", "warning", "the context of agent guide ran away")]


async def test_a_step_that_goes_with_failure(studio, samespan):
    for _ in range(5):
        await studio.play(*look_up("Nowhere"), Reply(status=400), fails=True)
        await studio.play(*look_up("Oslo"), "Rain.")
    (pattern,) = samespan("diagnose", studio.folder, "--json").json["patterns"]
    assert pattern["steps"] == ["an empty result of tool weather was used"]
    assert (pattern["failed_with"], pattern["failed_without"]) == (5, 0)


async def test_why_follows_a_team_answer_back_to_the_tool(studio, content, samespan):
    await studio.relay("Nowhere", "It is sunny.", "Wear shorts.")
    why = samespan("why", "last", studio.folder, "--json").json
    assert {"invoke_agent scout", "execute_tool weather"} <= {feed["span"]["name"] for feed in why["fed_by"]}
    assert [finding["rule"] for finding in why["findings"]] == ["empty_result"] * content


async def test_diff_finds_no_difference_between_frameworks_but_finds_another_argument(
    server, telemetry, tmp_path, samespan
):
    ids = []
    for framework, city in [
        *((name, "Oslo") for name in drivers.FRAMEWORKS),
        (drivers.FRAMEWORKS[0], "Rome"),
    ]:
        driver = drivers.load(framework)
        getattr(library, f"instrument_{framework}")(capture_content=True)
        await Studio(driver, server, tmp_path).play(*look_up(city), "Rain.")
        ids.append(samespan("show", "last", tmp_path, "--json").json["run"]["trace_id"])
    partings = [
        samespan("diff", ids[0], other, tmp_path, "--json").json["first_difference"] for other in ids[1:]
    ]
    assert len(set(ids)) == len(drivers.FRAMEWORKS) + 1
    assert partings == [None] * (len(drivers.FRAMEWORKS) - 1) + [1]
