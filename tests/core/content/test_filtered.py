"""A framework's own privacy filter leaves inline media to `max_blob_bytes`."""

import base64
import json
import re

import pytest

from samespan import Redactor
from samespan_core.base.messages import Message
from samespan_core.content import Encoder
from samespan_core.content.filtered import FilteredEncoder

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20
IMAGE = base64.b64encode(PNG).decode()


def filtered(max_blob_bytes=0, limit=65536):
    return FilteredEncoder(
        Encoder(Redactor(), limit, max_blob_bytes), lambda text: re.sub(r"Dana|\d{4}", "[NAME]", text)
    )


@pytest.mark.parametrize("data", [IMAGE, f"{IMAGE[:100]}1234{IMAGE[100:]}"], ids=["clean", "chance match"])
def test_a_data_url_is_left_out_whole(data):
    text = f"Dana sent data:image/png;base64,{data} today"
    expected = "[NAME] sent data:image/png;base64,[REDACTED:blob] today"
    assert filtered().text(text) == (expected, False)
    assert json.loads(filtered().arguments("t", {"a": text})[0]) == {"a": expected}
    assert (
        json.loads(filtered().input_messages([Message("user", text)])[0])[0]["parts"][0]["content"]
        == expected
    )


def test_a_blob_over_the_size_limit_does_not_push_out_the_fields_after_it():
    text, truncated = filtered(limit=1024).text({"image": IMAGE, "by": "Dana"})
    assert (json.loads(text), truncated) == ({"image": "[REDACTED:blob]", "by": "[NAME]"}, False)


@pytest.mark.parametrize("data", [IMAGE, PNG], ids=["base64", "bytes"])
def test_a_blob_within_the_blob_limit_is_kept(data):
    assert json.loads(filtered(len(PNG)).text({"image": data})[0]) == {"image": IMAGE}
