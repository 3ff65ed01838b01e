"""Tells which messages of a call's input are new, from how that input extends the one before.

Equal text alone never makes a message old: a second "yes" is new, because its listener has had the first.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from samespan_analysis.model.messages import Message, Part, canonical_json
from samespan_analysis.model.spans import Span

Voice = Literal["user", "reply", "other"]
"""`other` is a tool, another agent, or the program."""

_HEAD_CHARACTERS = 16
_LONGEST_ESCAPE = 12
_SEPARATE_PARTS = ("tool_call", "tool_call_response")


class Item(NamedTuple):
    """What is matched: a tool call, a tool's result, or the rest of a message. Frameworks regroup these."""

    key: int
    """Equal for equal content, whoever says it, since one agent's reply is a user's message to the next."""
    voice: Voice
    call_id: str | None = None
    """Of a tool's result."""


@dataclass(slots=True, eq=False)
class Line:
    """One item of a conversation, where it first appeared."""

    number: int
    span: Span
    message: Message
    """With only this item's parts."""
    is_output: bool
    call_id: str | None


@dataclass(slots=True)
class Listener:
    """An agent, or a model under one set of instructions."""

    history: list[Item] = field(default_factory=list)
    """Its last input, and its reply if it gave one."""
    last_given: Item | None = None
    answered: bool = False
    heard: dict[int, int] = field(default_factory=dict)
    """By key, the number of the newest line that it has been given or has said."""

    def overlap(self, items: list[Item]) -> int:
        """How many leading items are the history, or its end if the program keeps only that."""
        history, start = self.history, max(len(self.history) - len(items), 0)
        try:
            while items:
                start = history.index(items[0], start)
                if history[start:] == items[: len(history) - start]:
                    return len(history) - start
                start += 1
        except ValueError:
            pass
        return 0

    def last_known_reply(self, items: list[Item]) -> int | None:
        # A program may end each input with the words that the reply is to start with. They mark no place.
        is_prefill = self.answered and items[-1:] == [self.last_given] and items != self.history[: len(items)]
        places = reversed(range(len(items) - is_prefill))
        return next((at for at in places if items[at].voice == "reply" and items[at].key in self.heard), None)

    def follows(self, items: list[Item]) -> bool:
        return self.overlap(items) > 0 or self.last_known_reply(items) is not None

    def repeated(self, items: list[Item], *, is_agent: bool) -> int:
        """How many leading items are a history that is sent again, even if it was edited or summarised."""
        # An agent is mostly given only what is new. If it is handed a history, that has its steps too.
        if is_agent and not any(item.voice == "reply" for item in items):
            return 0
        overlap, reply = self.overlap(items), self.last_known_reply(items)
        if overlap and not (is_agent and reply is not None and reply >= overlap):
            return overlap
        count, rest = 0, self.history
        if reply is not None:
            count, newest_first = reply + 1, rest[::-1]
            rest = rest[len(rest) - newest_first.index(items[reply]) :] if items[reply] in rest else []
        # After a reply, the same question is asked anew. Without one, it is a retry.
        for item, before in zip(items[count : len(items) - self.answered], rest, strict=False):
            if item != before:
                break
            count += 1
        return count


class Lines:
    """All that has been said, in order."""

    def __init__(self) -> None:
        self.all: list[Line] = []
        self._by_key: dict[int, list[Line]] = {}

    def add(self, item: Item, span: Span, message: Message, *, is_output: bool) -> Line:
        line = Line(len(self.all), span, message, is_output, item.call_id or span.tool_call_id)
        self.all.append(line)
        self._by_key.setdefault(item.key, []).append(line)
        return line

    def newest(self, item: Item) -> Line | None:
        return self._by_key[item.key][-1] if item.key in self._by_key else None

    def passed_on(self, items: Sequence[Item], listener: Listener, turn_start: int) -> list[Line | None]:
        """For each item, the line that it passes on to a listener that has not had it yet, or `None`.

        What a user says last cannot be older than the turn, or than a reply that stands before it.
        """
        unheard = {
            key: [
                line
                for line in self._by_key.get(key, ())[-count:]
                if line.number > listener.heard.get(key, -1)
            ]
            for key, count in Counter(item.key for item in items).items()
        }
        replies = [line for item in items if item.voice == "reply" for line in unheard[item.key][-1:]]
        oldest = max([turn_start, *(line.number for line in replies if line.is_output)])
        found: list[Line | None] = []
        for item in reversed(items):
            if item.voice != "user":
                oldest = 0
            waiting = unheard[item.key]
            fitting = (
                one for one in reversed(waiting) if not item.call_id or one.call_id in (None, item.call_id)
            )
            found.append(line := next((one for one in fitting if one.number >= oldest), None))
            if line:
                waiting.remove(line)
        return found[::-1]


class Splitter:
    """Splits messages into items. A text that was cut gets the key of the text that it is the start of."""

    def __init__(self) -> None:
        self._keys: dict[object, int] = {}
        self._texts: dict[str, list[tuple[str, bool, int]]] = {}
        """By their first characters: each text, whether it was cut, and its key."""
        self._has_cuts = False
        self._done: dict[int, tuple[Message, list[Item], list[Message]]] = {}

    def split(self, messages: Sequence[Message]) -> tuple[list[Item], list[Message]]:
        """The items, and for each a message with just its parts."""
        items: list[Item] = []
        pieces: list[Message] = []
        for message in messages:
            if (done := self._done.get(id(message))) is None:
                done = self._done[id(message)] = message, *self._split(message)
            items += done[1]
            pieces += done[2]
        return items, pieces

    def _split(self, message: Message) -> tuple[list[Item], list[Message]]:
        is_user = message.role == "user" and not message.name
        voice: Voice = "reply" if message.role == "assistant" else "user" if is_user else "other"
        groups = [[part] for part in message.parts if part.type in _SEPARATE_PARTS]
        rest = [part for part in message.parts if part.type not in _SEPARATE_PARTS]
        if any(part.type != "reasoning" for part in rest):
            groups.insert(0, rest)
        elif groups:
            groups[0][:0] = rest  # reasoning is often dropped from a history, so it is no item
        items = [
            Item(
                self._key(parts), voice, parts[-1].call_id if parts[-1].type == "tool_call_response" else None
            )
            for parts in groups
        ]
        pieces = [replace(message, parts=tuple(parts)) for parts in groups]
        return items, pieces[:1] + [replace(piece, omitted_before=0) for piece in pieces[1:]]

    def _key(self, parts: Sequence[Part]) -> int:
        last = parts[-1]
        if last.type == "tool_call":
            # A person or a middleware may edit the arguments in the history.
            return self._number((last.tool, last.call_id or last.text))
        text = ""
        for part in parts:
            if part.type in ("text", "tool_call_response") and part.cut:
                start = part.cut.start
                return self._text_key(text + (start[:-_LONGEST_ESCAPE] if "\\" in start else start), True)
            if part.type in ("text", "tool_call_response"):
                text += part.text
        key = self._text_key(text, False)
        media = tuple(part.media for part in parts if part.media is not None)
        return self._number((key, media)) if media else key

    def _text_key(self, text: str, is_cut: bool) -> int:
        """Spacing makes no difference, nor does the order of a JSON object's keys."""
        spellings = ["".join(one.split()) for one in (text, canonical_json(text))]
        key = next((self._keys[one] for one in spellings if one in self._keys), None)
        if key is None:
            key = self._new_key(spellings[0], is_cut)
        for one in spellings:
            self._keys.setdefault(one, key)
        return key

    def _new_key(self, text: str, is_cut: bool) -> int:
        self._has_cuts |= is_cut
        alike = self._texts.setdefault(text[:_HEAD_CHARACTERS], [])
        for at in reversed(range(len(alike) if self._has_cuts else 0)):
            other, other_is_cut, key = alike[at]
            if is_cut and other.startswith(text):
                return key
            if other_is_cut and text.startswith(other):
                alike[at] = text, is_cut, key
                return key
        alike.append((text, is_cut, len(self._keys)))
        return len(self._keys)

    def _number(self, value: object) -> int:
        return self._keys.setdefault(value, len(self._keys))
