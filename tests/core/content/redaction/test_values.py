"""Any Python value becomes bounded, redacted JSON data, and is itself untouched."""

import dataclasses
import datetime
import enum
import itertools
import json
from collections import namedtuple
from collections.abc import Mapping
from decimal import Decimal

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samespan_core.content.redaction import Redactor, clean_value
from tests.core.content.redaction.test_text import seeded, texts

SECRET = "[REDACTED:secret]"


def clean(value, limit=65536):
    return clean_value(value, Redactor(), limit)


def encode(data):
    return json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


class Colour(enum.Enum):
    RED = "red"


class Unprintable:
    def __repr__(self):
        raise RuntimeError("no")


class Talkative:
    def __repr__(self):
        return "Talkative(mail='a@example.com', password='hunter')"


@dataclasses.dataclass
class Login:
    user: str
    password: str
    hidden: str = dataclasses.field(default="x", repr=False)


class Account(pydantic.BaseModel):
    mail: str
    pin: pydantic.SecretStr
    hidden: str = pydantic.Field("x", exclude=True)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([None, True, 3, 1.5, ""], [None, True, 3, 1.5, ""]),
        ([float("nan"), float("-inf")], ["NaN", "-Infinity"]),
        ([2**70, 10**5000], [str(2**70), "<16610-bit integer>"]),
        (b"a@example.com\xff", "<14 bytes>"),
        ({"\ud800": "\udfff"}, {"\ufffd": "\ufffd"}),
        ({1: "a", (1, 2): "b", None: "c", b"k": "d"}, {"1": "a", "[1, 2]": "b", "null": "c", "k": "d"}),
        ({"b", "a"}, ["a", "b"]),
        ([Colour.RED, Decimal("1.10"), datetime.date(2025, 3, 14)], ["red", "1.10", "2025-03-14"]),
        ([Unprintable(), object()], ["<Unprintable>", "<object>"]),
        (Talkative(), f"Talkative(mail='[REDACTED:email]', password='{SECRET}')"),
        (Login("kim", "hunter"), {"user": "kim", "password": SECRET}),
        (namedtuple("Pair", "token n")("t", 1), {"token": SECRET, "n": 1}),
        (
            Account(mail="a@example.com", pin="1"),
            {"mail": "[REDACTED:email]", "pin": "SecretStr('**********')"},
        ),
        ({"a": [{"apiKey": "k", "max_tokens": 5}]}, {"a": [{"apiKey": SECRET, "max_tokens": 5}]}),
        ({"password": 1234, "secrets": {"a": 1}}, {"password": SECRET, "secrets": SECRET}),
        ({"password": None, "token": "", "cookies": []}, {"password": None, "token": "", "cookies": []}),
        ([13812345678, 4242424242424242, 1741944413], ["[REDACTED:phone]", "[REDACTED:card]", 1741944413]),
        ({"mobile": "6465550143", "phone": "Pixel 9"}, {"mobile": "[REDACTED:phone]", "phone": "Pixel 9"}),
        ({"ssn": "536904399", "id": "536904399"}, {"ssn": "[REDACTED:ssn]", "id": "536904399"}),
        ({"a@example.com": 1, "b@example.com": 2}, {"[REDACTED:email]": 1, "[REDACTED:email] (2)": 2}),
    ],
    ids=itertools.count(),
)
def test_values(value, expected):
    assert clean(value) == expected


def test_a_schema_keeps_its_password_parameter_but_not_its_default():
    schema = {"properties": {"password": {"type": "string", "default": "hunter"}}, "required": ["password"]}
    assert clean(schema) == {**schema, "properties": {"password": {"type": "string", "default": SECRET}}}


def test_a_cycle_is_named_and_a_shared_member_is_not_one():
    shared = [1]
    value = {"a": shared, "b": shared}
    value["self"] = value
    assert clean(value) == {"a": [1], "b": [1], "self": "<cycle>"}


def test_deep_nesting_is_cut():
    value = []
    for _ in range(10_000):
        value = [value]
    assert encode(clean(value)) == "[" * 24 + '"<nested too deeply>"' + "]" * 24


async def test_nothing_is_consumed():
    async def stream():
        yield 1

    async def later():
        return 1

    generator, iterator, chunks, coroutine = (n for n in [1]), iter([1]), stream(), later()
    cleaned = clean([generator, iterator, chunks, coroutine])
    assert cleaned == ["<generator>", "<list_iterator>", "<async_generator>", "<coroutine>"]
    assert [next(generator), next(iterator), await anext(chunks), await coroutine] == [1, 1, 1, 1]


def test_a_lazy_proxy_is_not_woken():
    asked = []

    class Lazy:
        def __getattribute__(self, name):
            asked.append(name)

    assert clean(Lazy()) == "<Lazy>"
    assert not asked


class Endless(Mapping):
    def __iter__(self):
        return itertools.count()

    def __getitem__(self, key):
        return key

    def __len__(self):
        return 2**62


def doubled(times):
    value = ["x"]
    for _ in range(times):
        value = [value] * 10
    return value


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"text": "word " * 2_000_000},
        lambda: list(range(1_000_000)),
        lambda: doubled(20),
        Endless,
        lambda: [{"password": Endless()}] * 1000,
    ],
)
def test_a_huge_value_comes_back_small_but_over_the_limit(make):
    assert 1000 < len(encode(clean(make(), 1000))) < 10_000


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.binary(max_size=5) | texts
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(scalars, inner, max_size=4) | st.tuples(inner)
    ),
    max_leaves=12,
)


@seeded
@given(values, st.integers(0, 300))
def test_any_value_encodes_and_is_whole_unless_it_is_over_the_limit(value, limit):
    before = repr(value)
    encoded = encode(clean(value, limit))
    assert json.loads(encoded.encode()) == clean(value, limit)
    assert len(encoded) > limit or encoded == encode(clean(value))
    assert repr(value) == before
