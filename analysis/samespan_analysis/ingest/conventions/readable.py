"""What people read in a span, which is what a search looks at: messages, arguments, results and error text.

JSON is taken apart by patterns, not by a parser, so that JSON that was cut short is read too, and so that
ClickHouse can go by the same ones.
"""

import functools
import re
from collections.abc import Iterator

import msgspec

from samespan_analysis.ingest.conventions.values import as_text
from samespan_analysis.ingest.conventions.vocabularies import VOCABULARIES
from samespan_analysis.model.messages import MESSAGE_ATTRIBUTES
from samespan_analysis.model.spans import Span

_CONTENT_KEYS = sorted(
    {
        *MESSAGE_ATTRIBUTES,
        *(key for vocabulary in VOCABULARIES for key in (*vocabulary.inputs, *vocabulary.outputs)),
        *("gen_ai.memory.query.text", "gen_ai.memory.records", "gen_ai.prompt", "gen_ai.completion"),
        *("llm.input_messages", "llm.output_messages", "retrieval.documents", "ai.response.toolCalls"),
    }
)
_CONTENT = "|".join(map(re.escape, _CONTENT_KEYS))
# Other tools' whole requests, templates and documents. They are not drawn as messages, nor searched.
_UNREAD_KEYS = (
    *("gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response", "gcp.vertex.agent.data"),
    *("llm.prompts", "llm.prompt_template.template", "llm.prompt_template.variables", "llm.function_call"),
    *("embedding.embeddings", "reranker.query", "reranker.input_documents", "reranker.output_documents"),
    "db.query.retrieved_documents",
)
CONTENT_KEY = rf"^(?:{_CONTENT}|{'|'.join(map(re.escape, _UNREAD_KEYS))})(?:\.|$)"
"""The attributes that hold messages, arguments and results, whole or flattened."""
READ_KEY = rf"^(?:{_CONTENT}|(?:error|exception)\.(?:type|message)|content|message|tool_calls)(?:\.|$)"
"""The attributes of a span or of its events that a search looks at."""
FRAME_KEY = r"\.[0-9]+\.(?:.*\.)?(?:role|type|id|tool_call_id|finish_reason)$|^gen_ai\.prompt\.name$"
"""Those among them that only frame a flattened message."""

_SPACE = r"[ \t\r\n]"
_BODY = r'[^"\\]*(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])[^"\\]*)*'
# By key and value, since a tool's own `role`, `type` or `id` is something that people look for.
_FRAMING = {
    "role": "system|developer|user|assistant|tool|model",
    "type": "text|reasoning|(?:server_)?tool_call(?:_response)?|tool[-_](?:call|use|result)|function"
    "|blob|uri|file",
    "finish_reason": "[a-z_-]*",
    "(?:tool_call_)?id": "(?:call|toolu)_[A-Za-z0-9_-]*",
}
_FRAME = "|".join(f'"{key}":{_SPACE}*"(?:{values})"' for key, values in _FRAMING.items())
TOKEN = rf'{_FRAME}|"{_BODY}"{_SPACE}*:|("{_BODY}"?|[^"{{}}\[\], \t\r\n][^"{{}}\[\],]*)'
"""Passes over frames and keys, and captures a value: a string with its quotes, a number or a word."""
STRING = f'^("{_BODY})'
"""A string up to its closing quote, which it lacks if it was cut."""
INNER_JSON = rf'^{_SPACE}*(?:\{{{_SPACE}*["}}]|(?:\[{_SPACE}*)+[{{"\]])'
"""Text that is taken for JSON. A message in quotes is not, but a whole attribute is."""
OUTER_JSON = f'{INNER_JSON}|^"{_BODY}"$'
JSON_LEVELS = (OUTER_JSON, INNER_JSON, INNER_JSON)
"""A message holds a tool's result as text, which is often JSON, and may hold JSON as text again."""
BINARY = "^(?:data:[^,]*;base64,|[A-Za-z0-9+/]{200})[A-Za-z0-9+/=]*$"
SPACES = rf"{_SPACE}{{2,}}|[\t\r\n]"
PROSE = rf'"content": ?"[^"\\{{\[ ][^"\\ ]* {_BODY}'
"""The start of a message's text that is surely neither JSON nor binary, up to any place in it."""

# With `*+`, which ClickHouse lacks, Python does not step back through each string that is no key.
_tokens = re.compile(TOKEN.replace("]*", "]*+")).findall
_string = re.compile(STRING).findall
_is_json = [re.compile(pattern).match for pattern in JSON_LEVELS]
_is_binary, _spaces = re.compile(BINARY).match, re.compile(SPACES)
_decode = msgspec.json.Decoder(str).decode


@functools.lru_cache(maxsize=4096)
def is_content(key: str) -> bool:
    return re.search(CONTENT_KEY, key) is not None


def readable_texts(span: Span) -> list[str]:
    """Each text by itself, without JSON's keys and escapes."""
    found = [span.status_message] if span.status_message else []
    for attributes in (span.attributes, *(event.attributes for event in span.events)):
        for key in filter(_is_read, attributes):
            found += _texts_in(as_text(attributes[key]), 0)
    return found


def searchable(text: str) -> str:
    """A text as a search compares it: in lower case, on one line, and with single spaces."""
    if "\n" in text or "  " in text or "\t" in text or "\r" in text:
        text = _spaces.sub(" ", text)
    return text.lower().replace("ς", "σ")


@functools.lru_cache(maxsize=4096)
def _is_read(key: str) -> bool:
    return re.search(READ_KEY, key) is not None and re.search(FRAME_KEY, key) is None


def _texts_in(text: str, level: int) -> Iterator[str]:
    if level < len(_is_json) and _is_json[level](text):
        for token in filter(None, _tokens(text)):
            yield from _texts_in(_unescaped(token), level + 1)
    elif not _is_binary(text):
        yield text


def _unescaped(token: str) -> str:
    if token[0] != '"':
        return token
    if "\\" not in token:
        return token[1:].removesuffix('"')
    try:
        return _decode(_string(token)[0] + '"')
    except (msgspec.DecodeError, UnicodeError):
        return token
