"""What is known about a model's reply, apart from its content."""

from collections.abc import Sequence
from typing import NamedTuple

MAX_CHOICES = 128
_FINISH_REASONS = {
    word: reason
    for reason, words in {
        "stop": "stop end_turn stop_sequence pause_turn completed complete eos eos_token",
        "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded",
        "content_filter": "content_filter content_filtered refusal safety recitation blocklist spii "
        "prohibited_content image_safety guardrail_intervened sensitive",
        "tool_call": "tool_call tool_calls tool_use function_call function_calls",
        "error": "error failed insufficient_system_resource network_error malformed_function_call "
        "unexpected_tool_call too_many_tool_calls",
    }.items()
    for word in words.split()
}


class Tokens(NamedTuple):
    """A call's token counts. `input` includes the cached ones, `output` the reasoning. None is unknown."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    reasoning: int | None = None

    def checked(self) -> "Tokens | None":
        """The valid counts, or None if there is no usage. Frameworks write 0 and 0 for that."""
        tokens = self
        for place, count in enumerate(self):
            if count is not None and not (type(count) is int and 0 <= count < 2**53):
                tokens = tokens._replace(**{self._fields[place]: None})
        return tokens if tokens.input or tokens.output else None

    def plus(self, other: "Tokens | None") -> "Tokens":
        if other is None:
            return self
        return Tokens(*(b if a is None else a + (b or 0) for a, b in zip(self, other, strict=True)))


class Response:
    """A model's reply, as the framework or the provider tap reports it."""

    id: str | None = None
    model: str | None = None
    finish_reasons: Sequence[object] = ()
    """One for each choice, in the provider's or the framework's words."""
    called_tools = False
    """Several providers say `stop` after a tool call."""
    tokens: Tokens | None = None
    reasoning: list[str] | None = None
    """The pieces of reasoning text, if content is wanted."""

    def finished(self, choice: int, reason: object) -> None:
        """For a stream, whose choices end in any order."""
        if 0 <= choice < MAX_CHOICES:
            reasons = [*self.finish_reasons, *[None] * (choice + 1 - len(self.finish_reasons))]
            reasons[choice] = reason
            self.finish_reasons = reasons

    def reasoned(self, text: object) -> None:
        if self.reasoning is not None and text and type(text) is str:
            self.reasoning.append(text)


def finish_reasons(words: Sequence[object], called_tools: bool) -> tuple[str, ...]:
    """The standard's reason for each of the provider's words. Empty unless every word is known."""
    reasons = []
    for word in words:
        reasons.append(_FINISH_REASONS.get(word.lower(), "") if isinstance(word, str) else "")
    if called_tools and reasons in ([], [""], ["stop"]):
        return ("tool_call",)
    return tuple(reasons) if all(reasons) else ()
