import functools

import pytest

from samespan_core.hooks import Hook
from tests.support.hooks import hooked


def decorated(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


class Store:
    def search(self, query, k=4, *, exact=False, **more):
        return query

    @staticmethod
    def static(query, k=4):
        pass

    @classmethod
    @decorated
    def made(cls, query, k=4):
        pass


class Renamed(Store):
    def search(self, text, limit=9):
        pass


class Reordered(Store):
    def search(self, k, query):
        pass


class Passing(Store):
    def search(self, *args, **kwargs):
        pass


@pytest.fixture
def calls(telemetry):
    seen = []
    with hooked(
        Hook(f"{__name__}:Store.search", seen.append, subclasses=True),
        Hook(f"{__name__}:Store.static|made", seen.append),
    ):
        yield seen


@pytest.mark.parametrize(
    "ask",
    [
        lambda: Store().search("q", 2),
        lambda: Store().search(k=2, query="q"),
        lambda: Store.search(Store(), "q", k=2),
        lambda: Store().static("q", 2),
        lambda: Store.made("q", 2),
        lambda: Renamed().search("q", 2),
        lambda: Renamed().search(limit=2, text="q"),
        lambda: Reordered().search(2, "q"),
        lambda: Passing().search("q", k=2),
    ],
)
def test_an_argument_is_found_by_its_declared_name(calls, ask):
    ask()
    assert [(call["query"], call["k"], call.get("k")) for call in calls] == [("q", 2, 2)]


def test_only_indexing_gives_the_default(calls):
    Store().search("q", colour="red")
    [call] = calls
    assert [call["k"], call["exact"], call["colour"]] == [4, False, "red"]
    assert [call.get("k"), call.get("size", 1)] == [None, 1]


def test_a_parameter_that_has_moved_gives_one_warning_that_names_it(calls, complaints):
    complaints.expect(f"The parameter question of {__name__}.Store.search is not")
    Store().search("q")
    assert [calls[0]["question"] for _ in range(2)] == [None, None] and len(complaints.lines) == 1


def test_an_argument_can_be_replaced(telemetry):
    with hooked(Hook(f"{__name__}:Store.search", lambda call: call.replace("query", "other"))):
        assert Store().search("q") == Store().search(query="q") == "other"
