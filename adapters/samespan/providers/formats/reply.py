"""What the readers of all formats fill in, and the shape of a format."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from samespan_core.base.messages import (
    Message,
    Part,
    ServerToolRequest,
    Text,
    ToolDefinition,
    ToolRequest,
    tool_definition,
)
from samespan_core.hooks import StreamedText
from samespan_core.operations import ModelCall, Response
from samespan_core.operations.response import MAX_CHOICES

Json = dict[str, Any]
Body = Mapping[str, Any]


class _StreamedCall:
    """A tool call whose arguments come in pieces."""

    def __init__(self, request: ToolRequest | ServerToolRequest) -> None:
        self.request, self.arguments = request, StreamedText()

    def joined(self) -> Part:
        return self.request._replace(arguments=str(self.arguments)) if self.arguments else self.request


class Output:
    """The messages of a reply, joined from its pieces. A `key` says which part a piece belongs to.

    Without `keeps_text` only tool calls are kept, as their ids go on the tools' spans.
    """

    def __init__(self, keeps_text: bool) -> None:
        self.keeps_text = keeps_text
        self._choices: dict[int, list[StreamedText | _StreamedCall | Part]] = {}
        self._open: dict[tuple[int, object], Any] = {}

    def add_text(self, text: object, key: object = "text", choice: int = 0) -> None:
        if self.keeps_text and text and type(text) is str:
            (self._open.get((choice, key)) or self._begin(StreamedText(), key, choice)).add(text)

    def add_part(self, part: Part, key: object = None, choice: int = 0) -> None:
        """A whole part. With a `key`, a tool call's arguments may follow."""
        if isinstance(part, ToolRequest | ServerToolRequest):
            self._begin(_StreamedCall(part), key, choice)
        elif self.keeps_text:
            self._begin(part, None, choice)

    def add_arguments(self, piece: object, key: object, choice: int = 0) -> None:
        if piece and type(piece) is str and type(call := self._open.get((choice, key))) is _StreamedCall:
            call.arguments.add(piece)

    def call_at(self, key: object, choice: int = 0) -> ToolRequest | ServerToolRequest | None:
        call = self._open.get((choice, key))
        return call.request if type(call) is _StreamedCall else None

    def clear(self) -> None:
        self._choices, self._open = {}, {}

    def messages(self, choices: int) -> list[Message]:
        """One for each choice, even if it is empty."""
        places = sorted({*self._choices, *range(choices)})
        return [Message("assistant", tuple(map(_joined, self._choices.get(place, ())))) for place in places]

    def tool_requests(self) -> list[ToolRequest]:
        calls = [piece.joined() for piece in self._choices.get(0, ()) if type(piece) is _StreamedCall]
        return [call for call in calls if isinstance(call, ToolRequest)]

    def _begin(self, piece: Any, key: object, choice: int) -> Any:
        if 0 <= choice < MAX_CHOICES:
            self._choices.setdefault(choice, []).append(piece)
            self._open[choice, key] = piece
        return piece


def _joined(piece: StreamedText | _StreamedCall | Part) -> Part:
    if isinstance(piece, StreamedText):
        return Text(str(piece))
    return piece.joined() if isinstance(piece, _StreamedCall) else piece


class Reply(Response):
    """The answer to one request, whole or streamed."""

    output: Output | None = None
    """Only for a plain call. Under a framework, the adapter reads the content."""
    usage: Json | None = None
    """A stream's usage so far, for a format that sends it in several events."""

    def __init__(self, api: "Format", call: ModelCall) -> None:
        self.api, self.streamed = api, call.streamed
        self.chunk_times = call.wire_chunk_times
        """Append `time.perf_counter()` for each chunk with output in it."""
        if call.wants_content:
            self.reasoning = []


def listed_tools(body: Body) -> Iterator[ToolDefinition]:
    tools = body.get("tools")
    for tool in tools if isinstance(tools, list | tuple) else ():
        if isinstance(tool, Mapping):
            yield tool_definition(tool)


class Format(NamedTuple):
    """An API's JSON. The functions may raise on a wrong shape, which leaves the rest unknown."""

    read: Callable[[Reply, Json], None]
    """Reads a whole reply, or one event of a stream."""
    messages: Callable[[Body], Iterable[Message]]
    """All that a request gives to the model, the system message first."""
    tools: Callable[[Body], Iterable[ToolDefinition]] = listed_tools
