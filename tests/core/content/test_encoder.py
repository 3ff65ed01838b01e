import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samespan import Redactor
from samespan_core.base.messages import (
    Document,
    Media,
    Message,
    Reasoning,
    ServerToolRequest,
    ServerToolResponse,
    Text,
    ToolDefinition,
    ToolRequest,
    ToolResponse,
)
from samespan_core.content import Encoder

SEEDED = settings(derandomize=True, deadline=None, max_examples=120, database=None)
LETTERS = st.sampled_from(["a", " ", '"', "\\", "\n", "\0", "中", "😀", "\ud800", "ann@example.com "])
TEXTS = st.builds(
    lambda bits, times: "".join(bits) * times, st.lists(LETTERS, max_size=6), st.integers(1, 300)
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.binary(max_size=5) | TEXTS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=8,
)
PARTS = st.one_of(
    st.builds(Text, TEXTS, st.just("text")),
    st.builds(Reasoning, TEXTS, st.just("reasoning")),
    VALUES.map(lambda value: ToolRequest("id", "tool", {"value": value})),
    TEXTS.map(lambda text: ToolRequest(None, "tool", text)),
    TEXTS.map(lambda text: ToolResponse("id", text)),
    TEXTS.map(lambda text: ToolResponse("id", (Text(text), Media("blob", "image", "image/png", None)))),
    VALUES.map(lambda value: ServerToolRequest("id", "search", value)),
    VALUES.map(lambda value: ServerToolResponse("id", "search", value)),
)
MESSAGES = st.builds(Message, st.just("user"), TEXTS | st.lists(PARTS, max_size=3).map(tuple), st.none())
LIMITS = st.integers(1024, 6000)


def encoder(limit=65536, **redaction):
    return Encoder(Redactor(**redaction), limit)


def parsed(text, limit):
    assert len(text.encode()) <= limit
    assert "ann@example.com" not in text
    return json.loads(text, parse_constant=pytest.fail)


@SEEDED
@given(TEXTS, st.lists(MESSAGES, max_size=8), MESSAGES, LIMITS)
def test_any_history_fits_and_keeps_its_first_and_last_message(system, middle, newest, limit):
    history = [Message("system", system), *middle, newest._replace(role="newest")]
    bounded = encoder(limit)
    text, truncated = bounded.input_messages(history)
    kept, whole = parsed(text, limit), encoder(10**8).input_messages(history)[0]
    assert (kept[0]["role"], kept[-1]["role"]) == ("system", "newest")
    assert truncated == (len(whole.encode()) > limit)
    assert truncated or text == whole
    assert bounded.input_messages(history) == (text, truncated)


@SEEDED
@given(VALUES, LIMITS)
def test_any_arguments_and_result_fit(value, limit):
    text, truncated = encoder(limit).arguments("tool", {"value": value})
    assert truncated or parsed(text, limit).keys() == {"value"}
    assert isinstance(parsed(text, limit), dict)
    assert len(encoder(limit).text(value)[0].encode()) <= limit


@SEEDED
@given(MESSAGES, LIMITS)
def test_any_output_fits_and_keeps_its_reason(message, limit):
    text, _ = encoder(limit).output_messages([message], ["length"])
    assert parsed(text, limit)[0]["finish_reason"] == "length"


def test_a_huge_result_leaves_room_for_the_question_and_the_call():
    history = [
        Message("system", "Be brief."),
        Message("user", "Read it."),
        Message("assistant", (ToolRequest("1", "read", "{}"),)),
        Message("tool", (ToolResponse("1", "line\n" * 2_000_000),)),
    ]
    text, truncated = encoder().input_messages(history)
    kept = parsed(text, 65536)
    assert truncated and [message["role"] for message in kept] == ["system", "user", "assistant", "tool"]
    assert len(text) > 60_000 and kept[-1]["parts"][0]["response"].endswith("…")


def test_a_long_history_keeps_a_run_of_its_newest_messages():
    history = [Message("system", "s"), *(Message("user", f"turn {n}") for n in range(5000))]
    contents = [m["parts"][0]["content"] for m in parsed(encoder(2000).input_messages(history)[0], 2000)]
    assert len(contents) > 25
    assert contents == ["s", *(f"turn {n}" for n in range(5001 - len(contents), 5000))]


def test_a_history_is_redacted_once():
    scanned = []
    counting = encoder(function=lambda text: scanned.append(text) or text)
    for _ in range(3):
        counting.input_messages([Message("user", "a"), Message("assistant", (Text("b"),))])
    assert sorted(scanned) == ["a", "b"]


def test_the_cache_notices_changes_in_place_and_tells_parts_apart():
    shared, arguments = encoder(), {"cities": ["Oslo"]}
    request = Message("assistant", (ToolRequest("1", "t", arguments),))
    shared.input_messages([request, Message("assistant", (Text("x"),))])
    arguments["cities"].append("Rome")
    text, _ = shared.input_messages([request, Message("assistant", (Reasoning("x"),))])
    assert "Rome" in text and '"reasoning"' in text


def test_the_cache_is_bounded():
    shared = encoder(kinds="none")
    for number in range(3000):
        shared.input_messages([Message("user", f"{number}" + "x" * 10_000)])
    assert len(shared._cache.recent) + len(shared._cache._older) < 500


def test_rules_for_tool_arguments_reach_the_messages():
    rules = encoder(tool_arguments={"pay": {"iban": "drop"}})
    text, _ = rules.input_messages(
        [Message("assistant", (ToolRequest("1", "pay", '{"iban":"X1","sum":2}'),))]
    )
    assert json.loads(text)[0]["parts"][0]["arguments"] == {"sum": 2}


@pytest.mark.parametrize(
    ("written", "exported"), [("", {}), ('{"a": 1', '{"a": 1'), ('{"a": NaN}', {"a": "NaN"})]
)
def test_arguments_as_models_write_them(written, exported):
    assert json.loads(encoder().arguments("t", written)[0]) == exported


def test_too_many_tool_definitions_lose_their_schemas_before_their_names():
    schema = {"properties": {f"field{n}": {"type": "string"} for n in range(100)}}
    text, truncated = encoder(5000).tool_definitions(ToolDefinition(f"t{n}", "d", schema) for n in range(20))
    assert truncated and [tool["name"] for tool in parsed(text, 5000)] == [f"t{n}" for n in range(20)]


def test_a_blob_is_never_cut_in_half():
    image = Message("user", (Media("blob", "image", "image/png", "QUJD" * 1000),))
    text, truncated = encoder(1000).input_messages([image])
    assert truncated and parsed(text, 1000)[0]["parts"] == [
        {"type": "blob", "modality": "image", "mime_type": "image/png"}
    ]


def test_documents_are_redacted_and_lose_scores_that_are_no_numbers():
    text, _ = encoder().documents([Document("ann@example.com", "d1", float("nan")), Document("b", None, 1)])
    assert json.loads(text) == [{"id": "d1", "content": "[REDACTED:email]"}, {"score": 1.0, "content": "b"}]


def test_a_tools_arguments_and_result_are_redacted_once_for_all_spans():
    scanned = []
    counting = encoder(function=lambda text: scanned.append(text) or text)
    calls = tuple(ToolRequest(city, "weather", f'["{city}"]') for city in ("Oslo", "Rome"))
    counting.output_messages([Message("assistant", calls)], ["tool_call"])
    for call in calls:
        counting.arguments(call.name, call.arguments)
        counting.text(f"{call.id}: rain")
    counting.input_messages([Message("tool", (ToolResponse(c.id, f"{c.id}: rain"),)) for c in calls])
    assert sorted(scanned) == ["Oslo", "Oslo: rain", "Rome", "Rome: rain"]
