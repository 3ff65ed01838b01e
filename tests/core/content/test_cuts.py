import json
import re

import pytest

from samespan_core.base.messages import Document, Message
from samespan_core.content.encoder import Encoder
from samespan_core.content.filtered import FilteredEncoder
from samespan_core.content.redaction import Redactor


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
