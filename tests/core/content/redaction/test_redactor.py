"""The choices that a `Redactor` offers."""

import copy
import hmac
import pickle
import re

import pytest

from samespan_core.content.redaction import Redactor, clean_arguments, clean_text, clean_value

KEY = "not a real key, only a test"
TEXT = "dana@example.com 13812345678"


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (["email"], "[REDACTED:email] 13812345678"),
        (" Phone, card ", "dana@example.com [REDACTED:phone]"),
        ("none", TEXT),
        ([], TEXT),
    ],
)
def test_kinds(kinds, expected):
    assert Redactor(kinds).redact(TEXT) == expected


def test_own_patterns_add_to_the_kinds():
    redactor = Redactor(patterns={"ticket": r"T-\d+", "staff": re.compile(r"e\d{4}", re.I), "empty": "x*"})
    assert redactor.redact("T-17 E1234 a@b.org") == "[REDACTED:ticket] [REDACTED:staff] [REDACTED:email]"


def test_overlapping_matches_leave_nothing_of_either():
    redactor = Redactor(patterns={"tail": "com 138"}, replace="mask")
    assert redactor.redact(TEXT) == "[REDACTED:email]"


@pytest.mark.parametrize("key", ["home_address", "homeAddress", "Home-Address", "住址"])
def test_own_keys_apply_to_mappings_and_to_text(key):
    redactor = Redactor(keys=["home_address", "住址"])
    assert clean_value({key: "8 Elm St", "n": 1}, redactor, 1000) == {key: "[REDACTED:secret]", "n": 1}
    assert redactor.redact(f'{{"{key}": "8 Elm St"}}') == f'{{"{key}": "[REDACTED:secret]"}}'
    assert redactor.redact(f"{key}: 8 Elm St\nnext") == f"{key}: [REDACTED:secret]\nnext"


def test_the_function_gets_every_string_after_the_patterns():
    redactor = Redactor(function=lambda text: text.replace("Dana", "<name>") + "\ud800")
    cleaned = clean_value({"Dana": ["Dana 13812345678"]}, redactor, 1000)
    assert cleaned == {"<name>\ufffd": ["<name> [REDACTED:phone]\ufffd"]}


@pytest.mark.parametrize(("function", "error"), [(lambda _: 1 / 0, ZeroDivisionError), (len, TypeError)])
def test_a_failing_function_raises_so_that_the_caller_drops_the_content(function, error):
    with pytest.raises(error):
        clean_text(TEXT, Redactor(function=function), 100)
    with pytest.raises(error):
        clean_value([TEXT], Redactor(function=function), 100)


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ("13800001234", "138****1234"),
        ("+86 138 0000 1234", "+86 138 **** 1234"),
        ("(415) 555-0132", "(***) ***-0132"),
        ("4242 4242 4242 4242", "**** **** **** 4242"),
        ("11010519491231002X", "**************002X"),
        ("dana@example.com", "d***@example.com"),
        ("jo@example.com", "***@example.com"),
        ("password=hunter22", "password=[REDACTED:secret]"),
    ],
)
def test_mask(value, masked):
    assert Redactor(replace="mask").redact(value) == masked


def test_a_hash_is_keyed_and_ignores_spelling():
    redact = Redactor(replace="hash", hash_key=KEY).redact
    digest = hmac.new(KEY.encode(), b"13812345678", "sha256").hexdigest()[:16]
    assert redact("13812345678") == redact("+86 138-1234-5678") == f"[REDACTED:phone#{digest}]"
    assert redact("Dana@Example.com") == redact("dana@example.com") != redact("dan@example.com")
    assert redact(TEXT) != Redactor(replace="hash", hash_key=KEY * 2).redact(TEXT)


def test_redacted_text_can_be_redacted_again():
    for redactor in (Redactor(), Redactor(replace="mask"), Redactor(replace="hash", hash_key=KEY)):
        once = redactor.redact(f"{TEXT} password=hunter22 db://app:hunter22@host")
        assert redactor.redact(once) == once


RULES = Redactor(
    hash_key=KEY, tool_arguments={"send": {"body": "drop", "user_id": "hash"}, "*": {"user_id": "drop"}}
)


@pytest.mark.parametrize("arguments", [{"body": "hi", "userId": "u7"}, '{"body": "hi", "userId": "u7"}'])
def test_named_arguments_are_hashed_or_dropped(arguments):
    digest = hmac.new(KEY.encode(), b"u7", "sha256").hexdigest()[:16]
    assert clean_arguments("send", arguments, RULES, 1000) == {"userId": f"[REDACTED:argument#{digest}]"}
    assert clean_arguments("other", arguments, RULES, 1000) == {"body": "hi"}


def test_rules_reach_nested_arguments_and_the_rest_is_redacted():
    arguments = {"mails": [{"body": "hi", "to": "a@example.com"}]}
    assert clean_arguments("send", arguments, RULES, 1000) == {"mails": [{"to": "[REDACTED:email]"}]}


def test_equal_structures_hash_alike():
    def hashed(value):
        return clean_arguments("send", {"user_id": value}, RULES, 1000)["user_id"]

    assert hashed({"a": 1, "b": [2]}) == hashed({"b": (2,), "a": 1}) != hashed({"a": 1, "b": [3]})


@pytest.mark.parametrize(
    "arguments", ['{"body": "cut off', ["hi"], "[" * 100_000], ids=["cut", "list", "deep"]
)
def test_arguments_without_names_are_withheld_from_a_tool_with_rules(arguments):
    assert clean_arguments("send", arguments, RULES, 1000) == "[REDACTED:arguments]"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": ["mail"]}, "kinds must be .* email, phone, card, iban, ssn, cn_id, secret"),
        ({"kinds": ""}, "kinds must be"),
        ({"kinds": None}, "kinds must be"),
        ({"patterns": ["a"]}, "patterns must map"),
        ({"patterns": {"a": "("}}, r"patterns\['a'\] must be a regular expression"),
        ({"patterns": {"a": re.compile(b"a")}}, "over text"),
        ({"keys": "iban"}, "keys must be a list"),
        ({"keys": ["_"]}, "keys must be a list"),
        ({"function": "f"}, "function must be a callable"),
        ({"replace": "stars"}, "replace must be one of marker, mask, hash"),
        ({"replace": "hash"}, "hash_key must be"),
        ({"hash_key": "short"}, "at least 16 bytes"),
        ({"tool_arguments": {"t": {"a": "hash"}}}, "hash_key must be"),
        ({"tool_arguments": {"t": {"a": "keep"}}}, "'hash' or 'drop'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Redactor(**options)


def test_it_is_immutable_can_be_sent_to_a_worker_and_keeps_its_key_out_of_its_repr():
    redactor = Redactor(replace="hash", hash_key=KEY, keys=["iban"], patterns={"p": "codename"})
    with pytest.raises(AttributeError, match="immutable"):
        redactor.kinds = []
    for twin in (pickle.loads(pickle.dumps(redactor)), copy.deepcopy(redactor)):
        assert twin.redact(TEXT) == redactor.redact(TEXT)
    assert KEY not in repr(redactor)
    assert "codename" not in repr(redactor)
