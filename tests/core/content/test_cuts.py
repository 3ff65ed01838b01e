import json
import random
import re

import pytest

from samespan_core.base.messages import Document, Message
from samespan_core.config.settings import Settings
from samespan_core.content.encoder import Encoder
from samespan_core.content.filtered import FilteredEncoder
from samespan_core.content.redaction import Redactor
from samespan_core.export.scrubbing.attributes import AttributeScrubber


def whole_length(text):
    start, missing = re.fullmatch(r"(.*) \[(\d+) more characters\]…", text).groups()
    return len(start) + int(missing)


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("text", ["rain " * 300, "雨 " * 400, "rain " * 200_000], ids=len)
def test_a_cut_text_says_how_much_is_missing(text, filtered):
    encoder = Encoder(Redactor(), 1000)
    encoder = FilteredEncoder(encoder, str) if filtered else encoder
    (message,) = json.loads(encoder.input_messages([Message("user", text)])[0])
    (document,) = json.loads(encoder.documents([Document(text)])[0])
    kept = [encoder.text(text)[0], message["parts"][0]["content"], document["content"]]
    assert list(map(whole_length, kept)) == [len(text)] * 3


def test_the_oldest_message_that_is_kept_counts_those_that_were_dropped():
    history = [Message("system", "Be brief."), *(Message("user", f"number {n}") for n in range(100))]
    text, _ = Encoder(Redactor(), 1000).input_messages(history)
    _, oldest, *newer = json.loads(text)
    assert len(text) <= 1000 and oldest["omitted_before"] == 99 - len(newer)


def test_a_card_number_cannot_pass_as_a_count():
    text = "rain " * 300 + " [378282246310005 more characters]…"
    assert "3782822463" not in Encoder(Redactor(), 1000).text(text)[0]


def test_cut_content_fits_is_valid_and_is_redacted_at_any_limit():
    pieces = ["rain ", "雨", '"\\\n', "😀", " ann.lee@example.com ", " [12 more characters]…"]
    chance = random.Random(1)

    def text():
        return "".join(chance.choice(pieces) * chance.choice([1, 40]) for _ in range(chance.choice([1, 8])))

    for limit in range(0, 1200, 7):
        encoder = Encoder(Redactor(), limit)
        encoder = FilteredEncoder(encoder, str) if limit % 3 == 0 else encoder
        history = [
            Message(chance.choice(["system", "user"]), text()) for _ in range(chance.choice([1, 2, 9]))
        ]
        lists = [encoder.input_messages(history)[0] or "", encoder.documents([Document(text())])[0] or ""]
        assert all(isinstance(json.loads(one), list) for one in lists if one)
        for one in [*lists, encoder.text(text())[0]]:
            assert len(one.encode()) <= limit and "ann" not in one


def test_a_cut_list_says_so_unless_it_is_an_attribute_of_numbers():
    numbers = list(range(3000))
    assert json.loads(Encoder(Redactor(), 1000).text(numbers)[0])[-1] == "…"
    scrubber = AttributeScrubber(Settings(capture_content="SPAN_ONLY", max_content_bytes=1000))
    kept = scrubber.scrub({"ids": numbers})["ids"]
    assert kept and kept == numbers[: len(kept)]
