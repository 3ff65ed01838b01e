"""What the scripted model says, in terms that fit every provider's protocol."""

import asyncio
import json
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

PATIENCE = 20
"""Seconds after which a wait gives up, so that a broken test fails instead of hanging."""


@dataclass(frozen=True)
class Usage:
    """Token counts as the spans should report them: `input` includes the cache, `output` the reasoning.

    A protocol leaves out a breakdown that it has no field for.
    """

    input: int = 30
    output: int = 12
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0


@dataclass(frozen=True)
class Call:
    """A tool call. Arguments given as a string go out as they are, so they can be malformed."""

    name: str
    arguments: dict | str
    id: str | None = None

    @property
    def json(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


class Gate:
    """Holds a reply back until `open()` or the end of the test, for cancelling at a known point."""

    def __init__(self):
        self._reached, self._opened = threading.Event(), threading.Event()

    async def reached(self):
        """Return once the server is waiting here."""
        async with asyncio.timeout(PATIENCE):
            while not self._reached.is_set():
                await asyncio.sleep(0.002)

    def wait_until_reached(self):
        """`reached()` for code with no event loop."""
        assert self._reached.wait(PATIENCE), "no request came to the gate"

    def open(self):
        self._opened.set()

    def hold(self):
        self._reached.set()
        self._opened.wait(PATIENCE)


@dataclass(frozen=True)
class Reply:
    """One model turn, sent whole or streamed as the request asks. Text streams one word a chunk."""

    text: str | None = None
    calls: Sequence[Call] = ()
    reasoning: str | None = None
    finish: str | None = None
    """`stop`, `length`, `content_filter` or `tool_call`, sent in the protocol's words; others as given."""
    usage: Usage | None = Usage()
    model: str | None = None
    """The model that the reply names. By default it is the requested one with a date, as with OpenAI."""
    status: int = 200
    """Any other status answers with that HTTP error."""
    fail_first: int = 0
    """So many attempts get HTTP `fail_status` first. They ask for a retry after a millisecond."""
    fail_status: int = 503
    error: str = "the scripted model failed"
    """The message of an HTTP or mid-stream error."""
    delay: float = 0
    """Seconds before the first byte."""
    chunk_delay: float = 0
    """Seconds after each word of a stream."""
    gate: Gate | None = None
    """Holds the reply before its first byte."""
    stream_gate: Gate | None = None
    """Holds a stream after its first word."""
    breaks: str | None = None
    """After its text a stream ends with the protocol's `"error"` event, or the server `"hangs up"`."""


class StreamBreak(Exception):
    """Raised inside a protocol's event generator at the point where the script breaks the stream."""


@dataclass(frozen=True)
class Answer:
    """A reply bound to one request: what a protocol module turns into its wire format."""

    reply: Reply
    requested_model: str
    number: int
    request: dict

    @property
    def id(self):
        return f"{self.requested_model}-reply-{self.number}"

    @property
    def model(self):
        return self.reply.model or f"{self.requested_model}-0613"

    @property
    def calls(self):
        return [
            Call(call.name, call.arguments, call.id or f"{self.requested_model}-call-{self.number}-{place}")
            for place, call in enumerate(self.reply.calls, 1)
        ]

    def finish(self, **wire_names):
        reason = self.reply.finish or ("tool_call" if self.reply.calls else "stop")
        return wire_names.get(reason, reason)

    def reasoning_words(self):
        return _words(self.reply.reasoning)

    def words(self):
        """The text in chunks. The script's pauses and breaks happen between them."""
        for place, word in enumerate(_words(self.reply.text)):
            yield word
            if place == 0 and self.reply.stream_gate:
                self.reply.stream_gate.hold()
            if self.reply.chunk_delay:
                time.sleep(self.reply.chunk_delay)
        if self.reply.breaks:
            raise StreamBreak


def _words(text):
    return re.findall(r"\S+\s*|\s+", text or "")
