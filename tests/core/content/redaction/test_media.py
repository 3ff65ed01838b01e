"""Inline media follows `max_blob_bytes`, in whichever shape and wherever it stands."""

import base64
import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samespan_core.base.messages import Document, Message, ToolRequest, ToolResponse
from samespan_core.content import Encoder
from samespan_core.content.redaction import Redactor
from tests.core.content.redaction.test_text import seeded

BLOB = "[REDACTED:blob]"
NOISE = random.Random(0).randbytes(301)
PNG = b"\x89PNG\r\n\x1a\n" + NOISE[8:]
# With no signature, only its place shows it to be media.
RAW = base64.b64encode(NOISE).decode()
IMAGE = base64.b64encode(PNG).decode()

SHAPES = {
    "openai image": lambda data: {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}},
    "openai audio": lambda data: {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}},
    "openai spoken reply": lambda data: {"id": "a", "data": data, "expires_at": 1, "transcript": "Hi"},
    "openai file": lambda data: {"type": "input_file", "filename": "a.pdf", "file_data": data},
    "openai generated": lambda data: {"data": [{"b64_json": data}]},
    "openai tool": lambda data: {"type": "image_generation_call", "result": data},
    "anthropic": lambda data: {"source": {"type": "base64", "media_type": "image/png", "data": data}},
    "gemini": lambda data: {"inline_data": {"mime_type": "audio/pcm", "data": data}},
    "gemini rest": lambda data: {"inlineData": {"data": data, "mimeType": "audio/pcm"}},
    "bedrock": lambda data: {"document": {"format": "csv", "name": "a", "source": {"bytes": data}}},
    "ollama": lambda data: {"role": "user", "content": "Look", "images": [data, data]},
    "mcp": lambda data: {"type": "audio", "data": data, "mimeType": "audio/wav"},
    "mcp resource": lambda data: {"resource": {"uri": "file:///a", "blob": data}},
    "langchain": lambda data: {"type": "file", "base64": data, "mime_type": "text/csv"},
    "langchain 0.3": lambda data: {"type": "image", "source_type": "base64", "data": data},
    "agentscope": lambda data: {"source": {"type": "base64", "data": data, "media_type": "audio/pcm"}},
    "conventions": lambda data: {"type": "blob", "modality": "audio", "content": data},
    "variable": lambda data: {"question": "What is it?", "photo_base64": data},
}
WRITINGS = {
    "data": lambda value: value,
    "json": json.dumps,
    "indented json": lambda value: json.dumps(value, indent=2),
    "nested json": lambda value: json.dumps(json.dumps(value)),
    "repr": repr,
}


def exported(value, max_blob_bytes=0, limit=65536, redactor=None):
    return Encoder(redactor or Redactor(), limit, max_blob_bytes).text(value)[0]


@pytest.mark.parametrize("write", WRITINGS.values(), ids=WRITINGS)
@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_block_is_whole_up_to_the_limit_and_a_marker_above_it(shape, write):
    assert exported(write(shape(RAW)), len(NOISE) - 1) == exported(write(shape(BLOB)))
    assert RAW in exported(write(shape(RAW)), len(NOISE))


@pytest.mark.parametrize(
    "sentence",
    [
        "{}",
        "[Image: {}]",
        '{{"data": "{}"}}',
        "See ![a](data:image/png;base64,{}) here",
        '<img src="data:image/png;name=a.png;base64,{}">',
        "first\n{}\nDescribe it",
    ],
)
@pytest.mark.parametrize(
    "data",
    [
        IMAGE,
        IMAGE.replace("/", "\\/"),
        base64.urlsafe_b64encode(PNG).decode(),
        base64.encodebytes(PNG).decode().strip(),
        base64.encodebytes(PNG).decode().strip().replace("\n", "\\n"),
    ],
    ids=["plain", "escaped slashes", "url-safe", "wrapped", "wrapped in json"],
)
def test_a_file_is_known_by_its_signature_in_any_text(sentence, data):
    text = sentence.format(data)
    assert exported(text, len(PNG) - 1) == sentence.format(BLOB)
    assert exported(text, len(PNG)) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("data:image/gif;base64,R0lG", f"data:image/gif;base64,{BLOB}"),
        ("a data:image/svg+xml,%3Csvg%2F%3E b", f"a data:image/svg+xml,{BLOB} b"),
        ("data:image/svg+xml;utf8,<svg a='1'><g/></svg> b", f"data:image/svg+xml;utf8,{BLOB} b"),
        (repr({"source": {"bytes": NOISE}, "n": 1}), f"{{'source': {{'bytes': b'{BLOB}'}}, 'n': 1}}"),
        (f"Blob(data={PNG!r}, n=1)", f"Blob(data=b'{BLOB}', n=1)"),
    ],
    ids=range(5),
)
def test_short_data_urls_other_encodings_and_printed_bytes(text, expected):
    assert exported(text) == expected


def test_bytes_in_a_block_become_base64_if_they_fit():
    block = SHAPES["bedrock"]
    assert json.loads(exported(block(NOISE), len(NOISE))) == block(RAW)
    assert json.loads(exported(block(NOISE), len(NOISE) - 1)) == block("<301 bytes>")


@pytest.mark.parametrize(
    "value",
    [
        'data: {"choices": []}',
        "metadata:a/b,c",
        "data:image/png;base64,{picture}",
        {"data": RAW},
        {"signature": RAW, "type": "thinking"},
        {"image": "sha256:" + "9f86d081" * 8, "blob": "9f86d081" * 8},
        {"image": "registry/team/" + "some-long-name/" * 5},
        {"type": "text", "media_type": "text/plain", "data": "QUJDRA=="},
        {"type": "image", "content": "sunflowers"},
        {"type": "file", "content": "Documentation"},
        {"bytes": 17179869184, "images": []},
    ],
    ids=range(11),
)
@pytest.mark.parametrize("write", [WRITINGS["data"], json.dumps])
def test_what_is_not_media_stays(value, write):
    written = write(value)
    assert exported(written) == (
        written if type(written) is str else json.dumps(value, separators=(",", ":"))
    )


def test_every_kind_of_content_follows_the_limit_even_with_no_redaction():
    encoder, block = Encoder(Redactor("none"), 65536), SHAPES["mcp"](RAW)
    text = json.dumps(block)
    for encoded, truncated in (
        encoder.input_messages([Message("user", text)]),
        encoder.input_messages([Message("tool", (ToolResponse("c", text),))]),
        encoder.output_messages([Message("assistant", (ToolRequest("c", "t", text),))], ["stop"]),
        encoder.arguments("t", {"block": block}),
        encoder.documents([Document(block)]),
    ):
        assert BLOB in encoded
        assert RAW[:20] not in encoded
        assert not truncated


def test_a_huge_blob_does_not_hide_what_follows_it():
    text = f"data:image/png;base64,{'QUJD' * 1_000_000} from dana@example.com"
    assert exported(text, limit=256) == f"data:image/png;base64,{BLOB} from [REDACTED:email]"


def test_a_blob_that_is_kept_is_not_corrupted_by_a_chance_match():
    text = f"data:image/png;base64,{IMAGE[:80]}/13812345678/{IMAGE[80:]}"
    assert exported(f"{text} 13812345678", 1000) == f"{text} [REDACTED:phone]"


@seeded
@given(st.sampled_from(list(SHAPES)), st.integers(0, 700), st.integers(1, 30), st.sampled_from([0, 1000]))
def test_a_limit_never_shows_what_the_whole_text_hides(shape, overlap, count, max_blob_bytes):
    block = json.dumps(SHAPES[shape](RAW))
    for edge in (256, 256 + 4096):
        text = f"password='{'x' * max(edge - overlap, 1)}' " + block * count + " word" * 1000
        start = re.sub(r"( \[\d+ more characters\])?…\Z", "", exported(text, max_blob_bytes, 256))
        assert exported(text, max_blob_bytes).startswith(start)


@pytest.mark.parametrize(
    ("module", "make"),
    [
        ("mcp.types", lambda types: types.AudioContent(type="audio", data=RAW, mimeType="audio/pcm")),
        (
            "anthropic.types",
            lambda types: types.Base64PDFSource(type="base64", data=RAW, media_type="application/pdf"),
        ),
        ("openai.types", lambda types: types.Image(b64_json=RAW)),
        ("google.genai.types", lambda types: types.Part.from_bytes(data=PNG, mime_type="image/png")),
        ("ollama", lambda types: types.Message(role="user", images=[types.Image(value=RAW)])),
        ("agentscope.message", lambda types: types.Base64Source(data=RAW, media_type="audio/pcm")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_libraries_own_objects(module, make):
    block = make(pytest.importorskip(module))
    for value in (block, block.model_dump(), block.model_dump_json(), str(block)):
        text = exported(value)
        assert BLOB in text or "<301 bytes>" in text
        assert not any(piece in text for piece in (RAW[20:30], IMAGE[:10], "PNG"))
