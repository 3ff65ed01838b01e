"""What is found in a string, what is left alone, and what holds for any string."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.redaction_quality import KINDS, LANGUAGES, read_lines, score
from samespan_core.content.redaction import Redactor, clean_text, with_blob_limit

DEFAULT = Redactor()
FAKE = "FAKE0fake1" * 4
PEM = "PRIVATE" + " KEY-----"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

FOUND_ANYWHERE = [
    ("email", "dana.w+tag@mail.example.co.uk"),
    ("email", "o'brien@example.com"),
    ("email", "dana%40example.com"),
    ("email", "wang＠example.com"),
    ("phone", "13812345678"),
    ("phone", "１３８１２３４５６７８"),
    ("phone", "+86 138-1234-5678"),
    ("phone", "010-65550123"),
    ("phone", "02165550188"),
    ("phone", "(415) 555-0132"),
    ("phone", "415\u2011555\u20110132"),
    ("phone", "+44 20 7946 0958"),
    ("card", "4242424242424242"),
    ("card", "4242 4242 4242 4242"),
    ("card", "3782 822463 10005"),
    ("iban", "GB82 WEST 1234 5698 7654 32"),
    ("iban", "FR1420041010050500013M02606"),
    ("ssn", "536-90-4399"),
    ("cn_id", "11010519491231002X"),
    ("secret", f"sk-{FAKE}"),
    ("secret", f"ghp_{FAKE}"),
    ("secret", "AKIA" + "FAKE" * 4),
    ("secret", f"eyJ{FAKE}.eyJ{FAKE}.{FAKE}"),
    ("secret", f"-----BEGIN {PEM}\n{FAKE}\n{FAKE}\n-----END {PEM}"),
]


@pytest.mark.parametrize(("kind", "value"), FOUND_ANYWHERE)
@pytest.mark.parametrize(
    "sentence", ["{}", "Use {}, please.", "请用{}谢谢", "a\n{}\nb", "<b>{}</b>", "['{}']"]
)
def test_only_the_match_is_replaced(kind, value, sentence):
    assert DEFAULT.redact(sentence.format(value)) == sentence.format(f"[REDACTED:{kind}]")


@pytest.mark.parametrize(("kind", "value"), [pair for pair in FOUND_ANYWHERE if pair[1].isascii()])
def test_a_value_is_found_after_an_escape_in_encoded_json(kind, value):
    redacted = DEFAULT.redact(json.dumps({"a": f"line\n{value}", "b": f"见{value}"}))
    assert json.loads(redacted) == {"a": f"line\n[REDACTED:{kind}]", "b": f"见[REDACTED:{kind}]"}


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ('{"password": "@", "user": "kim"}', 'two \\" words'),
        ("{'client_secret': '@'}", "abc"),
        ('"{\\"passwd\\": \\"@\\"}"', "blue tiger"),
        ('{"password": @, "n": 1}', "123456"),
        ('{"credentials": @, "n": 1}', '{"a": ["}"]}'),
        ("Login(user='kim', password='@')", "hunter"),
        ("DB_PASSWORD=@", "hunter"),
        ("ALTER USER app WITH PASSWORD '@';", "two words"),
        ("user: kim / pw: @", "Falcon77!"),
        ("The password for the new hire is @.", "Welcome#481"),
        ("/bot7000000000:@/getMe", "AA" + FAKE[:33]),
        ("my password is @ and it fails", "Summer2024!"),
        ("我的密码是@，登不上去", "Abc12345"),
        ("<password>@</password>", "hunter22"),
        ("Authorization: Bearer @", FAKE),
        ("Cookie: @", "sid=abc; theme=dark"),
        ("/v1?api_key=@&q=1", "abc123"),
        ("/f.pdf?sp=r&sig=@&x=1", FAKE),
        ("/f.pdf?X-Amz-Signature=@", FAKE),
        ("https://hooks.slack.com/services/@", f"T0/B0/{FAKE}"),
        ("curl -u admin:@ localhost", "hunter22"),
    ],
)
def test_a_secret_is_known_by_its_place(sentence, secret):
    assert DEFAULT.redact(sentence.replace("@", secret)) == sentence.replace("@", "[REDACTED:secret]")


@pytest.mark.parametrize("password", ["hunter", "p@ss", "a#b/c"])
def test_a_password_in_a_url_goes_and_the_host_stays(password):
    redacted = DEFAULT.redact(f"postgres://app:{password}@db.example.com/shop")
    assert redacted == "postgres://app:[REDACTED:secret]@db.example.com/shop"


@pytest.mark.parametrize("sentence", ["phone: {}", "My number is {}.", "电话{}"])
def test_bare_digits_are_a_phone_number_only_after_a_label(sentence):
    assert DEFAULT.redact(sentence.format("6465550143")) == sentence.format("[REDACTED:phone]")
    assert DEFAULT.redact("row 6465550143") == "row 6465550143"


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-14T09:26:53.589+08:00 1741944413 1741944413589 1741944413589793238",
        "550e8400-e29b-41d4-a716-446655440000",
        "order 112-4839201-5573018, ORD-13812345678, order id: 4242424242424242",
        "4242 4242 4242 4241 and 110105194912310021 fail their checksums",
        "192.168.100.200:8080, 0.13812345678, +12500000.25",
        "营收13812345678元，增长",
        "react@18.2.0 logo@2x.png git@example.com:acme/app.git",
        "I forgot my password and the token is missing.",
        'max_tokens=4096 {"next_page_token": "abc123def"} {"password": null}',
        "client = Client(api_key=api_key)",
        "token = tokenizer.decode(ids[0])",
        "password: ${DB_PASSWORD}",
        'input("Your password " + hint), and the password for this is wrong',
        "docker run -u app:app image",
        "GB82 WEST 1234 5698 7654 33 fails its checksum, and XX82 WEST 1234 5698 7654 32 has no country",
        "000-12-3456, 666-12-3456, 900-12-3456, 123-00-4567 and 123-45-0000 are never issued",
        "密码错误，请重新输入",
    ],
)
def test_look_alikes_are_left_alone(text):
    assert DEFAULT.redact(text) == text


@pytest.mark.parametrize("number", ["536904399", "536 90 4399"])
def test_an_ssn_without_hyphens_needs_a_label(number):
    assert DEFAULT.redact(f"SSN: {number}, row {number}") == f"SSN: [REDACTED:ssn], row {number}"


def test_a_mobile_number_is_found_in_a_numbered_list():
    assert DEFAULT.redact("1.13000005566 2.15500007799") == "1.[REDACTED:phone] 2.[REDACTED:phone]"


def test_the_tuning_lines_do_not_get_worse():
    counts, mistakes = score("tuning")
    assert sum(counts[language, f"{kind} found"] for language in LANGUAGES for kind in KINDS) >= 284, mistakes
    assert sum(counts[language, "false alarms"] for language in LANGUAGES) <= 2, mistakes


def test_a_lone_surrogate_is_replaced_even_with_no_kinds():
    assert clean_text("a\ud800b", Redactor("none"), 100) == "a\ufffdb"


def test_a_huge_text_is_read_only_as_far_as_the_limit_needs():
    cleaned = clean_text("mail a@example.com " * 550_000, DEFAULT, 1000)
    assert 1000 < len(cleaned) < 10_000
    assert ("mail [REDACTED:email] " * 500).startswith(cleaned)


def test_a_huge_secret_does_not_hide_what_follows_it():
    assert clean_text(f"password='{'x' * 10_000_000}' ok", DEFAULT, 100) == "password='[REDACTED:secret]' ok"


# At this size a quadratic scan takes many minutes, and meets the suite's time limit.
@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "1-",
        "1 ",
        "a@",
        "a.",
        "@a.",
        "\\",
        "eyJ",
        "sk-",
        "://a:",
        "token ",
        '"key":[',
        '"token"=a(',
        '"auth": "',
        "%20",
        "\x1b[1m1",
        "data:a/b;",
        f"-----BEGIN {PEM}",
    ],
)
def test_repetitive_text_does_not_stall_the_scan(unit):
    text = unit * (400_000 // len(unit)) + "\n\nmail dana@example.com"
    assert clean_text(text, with_blob_limit(DEFAULT, 0), 10**6).endswith("mail [REDACTED:email]")


PIECES = [
    *(value for _, value in FOUND_ANYWHERE),
    *(
        "password",
        "token",
        "密码",
        "是",
        "cookie",
        "bearer ",
        "phone",
        "://",
        "İ",
        "\ud800",
        "\\n",
        "\\u5bc6",
        "\x1b[1m",
        "%20",
        "%3D",
        "mysql -p",
        "_key",
    ),
    *"\\\"'=:{}[]()<>@+-. \n1a",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(st.characters(), max_size=4), max_size=25).map("".join)


@seeded
@given(texts, st.sampled_from(["marker", "mask", "hash"]))
def test_any_text_can_be_redacted_and_encoded(text, replace):
    redacted = Redactor(replace=replace, hash_key=FAKE, keys=["a"]).redact(text)
    assert redacted.encode().decode() == redacted


@seeded
@given(texts, st.sampled_from(FOUND_ANYWHERE), texts)
def test_a_value_on_a_line_of_its_own_never_survives(before, found, after):
    _, value = found
    redacted = DEFAULT.redact(f"{before.replace(value, '')}\nsee\n{value}\nend\n{after}")
    assert f"see\n{value}\nend" not in redacted


@seeded
@given(texts, st.integers(0, 60), st.integers(0, 200))
def test_a_limit_never_shows_what_the_whole_redaction_hides(text, limit, overlap):
    for edge in (2048, 4096):
        long_text = " " * (limit + edge - overlap) + text + " " * 5000
        whole, cut = DEFAULT.redact(long_text), clean_text(long_text, DEFAULT, limit)
        assert whole.startswith(cut)
        assert len(cut) > limit


# A redactor with keys of its own runs every finder, even on plain prose.
NO_SHORTCUT = with_blob_limit(Redactor(keys=["never_written"]), 0)


def test_the_shortcut_for_plain_prose_hides_no_match():
    lines = [line.text for line in read_lines("tuning")]
    stripped = [re.sub(r"[^\w :.,'\"-]", gap, line, flags=re.ASCII) for line in lines for gap in ("", " ")]
    rare = [
        "mysql -phunter2x",
        "bearer a1b2c3",
        "identified by 'x y'",
        "salt: a1B2c3D4e5F6g7H8",
        "tel 5550123",
    ]
    media = ["data:;base64,QUJD", "iVBORw0KGg" + "Ab1c+" * 12, "dana(at)example.com", "dana[at]example.com"]
    for text in (*lines, *stripped, *rare, *media):
        assert clean_text(text, with_blob_limit(DEFAULT, 0), 10**6) == clean_text(text, NO_SHORTCUT, 10**6)
