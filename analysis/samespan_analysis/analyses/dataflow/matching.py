"""Finds earlier outputs again in later text, in time proportional to the length of the text."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from samespan_analysis.model.spans import Span

_PASSAGE_WORDS = 6
_SHORT_OUTPUT_CHARACTERS = 10
_BRIEF_CHARACTERS = 200
_IDENTIFIER_CHARACTERS = 5
_MAX_PASSAGES = 500_000

# Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:[-.][^\W{_UNSPACED}]+)*")
# Two redacted values look alike without being so, and an escaped line break is no part of a word.
_NOISE = re.compile(r"\[REDACTED[^\]]{0,80}\]|\\[nrt]")
_JSON_VALUE = re.compile(r'": ?"([^"]+)"')
_DIGIT = re.compile(r"\d")


class OutputIndex:
    """Feed it in order of time. A passage belongs to the last step that wrote it.

    Text that came in from outside the run, such as the task, belongs to no step, even if one repeats it.
    """

    def __init__(self, characters: int) -> None:
        """In a run with very many `characters` of distinct text, only every nth passage is kept."""
        self._stride = 1 + characters // (6 * _MAX_PASSAGES)
        self._whole: dict[str, Span] = {}
        self._passages: dict[int, Span | None] = {}
        self._sizes = {1, _PASSAGE_WORDS}
        self._known: dict[str, list[Span]] = {}

    def add(self, text: str, writer: Span) -> None:
        words = _words(text)
        if not words:
            return
        self._whole[text.strip()] = writer
        keys = list(self._keys(words))
        if len(words) < _PASSAGE_WORDS and sum(map(len, words)) >= _SHORT_OUTPUT_CHARACTERS:
            self._sizes.add(len(words))
            keys.append(hash(tuple(words)))
        for key in keys:
            if self._passages.get(key, writer) is not None:
                self._passages[key] = writer

    def writers(self, text: str) -> list[Span]:
        """The steps whose output is in this text."""
        if whole := self._whole.get(text.strip()):
            return [whole]
        if text not in self._known:
            words, passages = _words(text), self._passages
            hits = (key for size in self._sizes for key in filter(passages.__contains__, _runs(words, size)))
            found = dict.fromkeys(map(passages.__getitem__, hits))
            self._known[text] = [writer for writer in found if writer is not None]
            if not self._known[text]:
                passages.update(dict.fromkeys(self._keys(words)))
        return self._known[text]

    def _keys(self, words: list[str]) -> Iterator[int]:
        yield from islice(_runs(words, _PASSAGE_WORDS), 0, None, self._stride)
        for word in set(words):
            if len(word) >= _IDENTIFIER_CHARACTERS and _DIGIT.search(word):
                yield hash((word,))


def is_quoted(output: str, texts: Iterable[str]) -> bool:
    """Whether a brief output, or a value of a brief JSON object, stands in one of the texts as it is.

    That can be chance, so it counts only between neighbouring steps.
    """
    if len(output) > _BRIEF_CHARACTERS:
        return False
    phrases = [phrase.strip() for phrase in _JSON_VALUE.findall(output) or [output] if _words(phrase)]
    edge = rf"[^\W{_UNSPACED}]"
    return any(
        phrase in text and re.search(rf"(?<!{edge}){re.escape(phrase)}(?!{edge})", text)
        for text in texts
        for phrase in phrases
    )


def clues(text: str, *, values: bool) -> set[str]:
    """What would show that a later text drew on this one: its passages and its words with a digit.

    With `values`, also a brief text as a whole, and each brief string of a JSON object.
    """
    words = _words(text)
    found = set(_phrases(words, _PASSAGE_WORDS))
    found.update(word for word in words if len(word) > 1 and _DIGIT.search(word))
    for brief in map(_words, _JSON_VALUE.findall(text) or [text]) if values else ():
        phrase = " ".join(brief)
        if len(brief) < _PASSAGE_WORDS and len(phrase.encode()) >= _IDENTIFIER_CHARACTERS:
            found.add(phrase)
    return found


def phrases(text: str) -> list[str]:
    """All in a text that could be one of the `clues` of another, the longest first."""
    words = _words(text)
    return [*dict.fromkeys(one for size in range(_PASSAGE_WORDS, 0, -1) for one in _phrases(words, size))]


def spelled(text: str) -> str:
    """A text's words, as they stand in `clues`."""
    return " ".join(_words(text))


def _phrases(words: list[str], size: int) -> Iterator[str]:
    return (" ".join(words[start : start + size]) for start in range(len(words) - size + 1))


def _words(text: str) -> list[str]:
    return _WORD.findall(_NOISE.sub(" ", text).casefold())


def _runs(words: list[str], size: int) -> Iterable[int]:
    """A hash of each segment of `size` words."""
    return map(hash, zip(*(words[start:] for start in range(size)), strict=False))
