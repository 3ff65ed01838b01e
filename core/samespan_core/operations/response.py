"""What is known about a model's reply, apart from its content."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

MAX_CHOICES = 128
_CODE = re.compile(r"[\w./-]{1,64}", re.ASCII)
_FINISH_REASONS = {
    word: reason
    for reason, words in {
        "stop": "stop end_turn stop_sequence pause_turn compaction completed complete eos eos_token "
        "finish finished stop_criteria_met",
        "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded "
        "max_messages steered reasoning_deadline_exceeded continuation error_limit",
        "content_filter": "content_filter content_filtered refusal safety recitation blocklist spii "
        "prohibited_content image_safety guardrail_intervened sensitive language escalation model_armor "
        "image_prohibited_content image_recitation error_toxic",
        "tool_call": "tool_call tool_calls tool_use function_call function_calls",
        "error": "error failed insufficient_system_resource network_error malformed_function_call "
        "unexpected_tool_call too_many_tool_calls server_timeout schema_enforcement_failed other image_other "
        "no_image missing_thought_signature malformed_response pup_limited_disabled malformed_model_output "
        "malformed_tool_use user_cancel rag_query_when_rag_disabled",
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
        for count in self:
            if count is not None and (type(count) is not int or count >> 53):
                return Tokens(*(n if type(n) is int and not n >> 53 else None for n in self)).checked()
        return self if self[0] or self[1] else None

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
    has_total = False
    """The provider gave a total of tokens too, so it is known that `tokens` leaves nothing out."""
    cache_writes: Mapping[str, Any] | None = None
    """The tokens written to the cache, by lifetime, such as `1h`."""
    service_tier: object = None
    has_other_models_tokens = False
    """Some of `tokens` are billed at the price of a model other than `model`."""
    error_code: str | None = None
    """Set by `failed()`."""

    def failed(self, code: object) -> None:
        """The provider reported a failure inside an HTTP 200."""
        self.error_code, self.finish_reasons = error_code(code), ("error",)

    def finished(self, choice: int, reason: object) -> None:
        """For a stream, whose choices end in any order."""
        if 0 <= choice < MAX_CHOICES:
            reasons = [*self.finish_reasons, *[None] * (choice + 1 - len(self.finish_reasons))]
            reasons[choice] = reason
            self.finish_reasons = reasons

    def reasoned(self, text: object) -> None:
        if self.reasoning is not None and text and type(text) is str:
            self.reasoning.append(text)


def error_code(code: object) -> str:
    """A provider's code as an `error.type`. A sentence may quote the request, and is no code."""
    return str(code) if type(code) in (str, int) and _CODE.fullmatch(str(code)) else "_OTHER"


def failure_code(response: Response) -> str | None:
    """The `error.type` of a reply that failed as a whole, or in each of its choices."""
    if response.error_code is not None or not (words := response.finish_reasons):
        return response.error_code
    for word in words:
        if not isinstance(word, str) or _FINISH_REASONS.get(word.lower()) != "error":
            return None
    word = str.lower(words[0])  # type: ignore[arg-type]
    return "_OTHER" if word in ("error", "failed") else word


def finish_reasons(words: Sequence[object], called_tools: bool) -> tuple[str, ...]:
    """The standard's reason for each of the provider's words. Empty unless every word is known."""
    reasons = []
    for word in words:
        reasons.append(_FINISH_REASONS.get(word.lower(), "") if isinstance(word, str) else "")
    if called_tools and reasons in ([], [""], ["stop"]):
        return ("tool_call",)
    return tuple(reasons) if all(reasons) else ()
