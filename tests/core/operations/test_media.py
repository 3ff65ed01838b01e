import pytest

import samespan
from samespan_core.base.messages import Media, ToolDefinition, tool_definition
from samespan_core.operations.media import blob, uri


@pytest.mark.parametrize(
    ("url", "bare"),
    [
        ("https://ann:pw@example.com/a.png?sig=s#f", "https://example.com/a.png"),
        ("https://ann:p@ss?word@example.com/a.png", "https://example.com/a.png"),
        ("https://example.com/a.png?next=//x@y", "https://example.com/a.png"),
        ("https://example.com/@ann/a.png", "https://example.com/@ann/a.png"),
    ],
)
def test_a_uri_loses_user_info_and_query(url, bare):
    assert uri(url) == Media("uri", "image", "image/png", bare)


def test_a_blob_is_not_read_unless_blobs_are_exported():
    assert blob("audio/wav", lambda: 1 / 0) == Media("blob", "audio", "audio/wav", None)
    assert uri("data:application/pdf;base64,QUJD") == Media("blob", "document", "application/pdf", None)


@pytest.mark.parametrize(("limit", "content"), [(4, "QUJDRA=="), (3, None)])
def test_a_blob_is_whole_or_left_out(limit, content):
    samespan.configure(max_blob_bytes=limit)
    made = [blob("image/png", b"ABCD"), blob("image/png", "QUJDRA=="), uri("data:image/png;base64,QUJDRA==")]
    assert [part.value for part in made] == [content] * 3


SCHEMA = {"type": "object"}


@pytest.mark.parametrize(
    "written",
    [
        {"type": "function", "function": {"name": "t", "description": "d", "parameters": SCHEMA}},
        {"type": "function", "name": "t", "description": "d", "parameters": SCHEMA},
        {"name": "t", "description": "d", "input_schema": SCHEMA},
    ],
)
def test_each_providers_tool_format_reads_the_same(written):
    assert tool_definition(written) == ToolDefinition("t", "d", SCHEMA, "function")


def test_odd_urls_give_away_neither_query_nor_data():
    assert uri("https://example.com:8443?to=ann@b&sig=s").value == "https://example.com:8443"
    for url in (" data:image/png;base64,QUJD", f"data:image/png;name={'x' * 300};base64,QUJD"):
        assert uri(url) == Media("blob", "image", "image/png", None)
