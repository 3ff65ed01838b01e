"""The tokens that a call is billed for, from the replies that the tap saw and the framework's report."""

import re
from collections.abc import Collection, Iterable
from itertools import compress
from typing import Any

from samespan_core.base.labels import label
from samespan_core.operations.response import Response, Tokens

MAX_TIER_BYTES = 64
_TOKEN_KEYS = tuple(
    f"gen_ai.usage.{name}_tokens"
    for name in ("input", "output", "cache_read.input", "cache_write.input", "reasoning.output")
)
_MIXED_MODELS = "samespan.usage.mixed_models"
_LIFETIME = re.compile(r"[0-9]{1,4}[smhd]")
_HAVE_A_STANDARD_TIER = ("openai", "azure.ai.openai")


def billed_tokens(replies: Iterable[Response], reported: Response, trusts_report: bool) -> Tokens | None:
    """The sum of the replies' counts. The report fills their gaps, or with `trusts_report` they fill its."""
    seen, has_total = None, False
    for reply in replies:
        if reply.tokens and (tokens := reply.tokens.checked()):
            seen, has_total = tokens.plus(seen), has_total or reply.has_total
    told = reported.tokens and reported.tokens.checked()
    if not seen or not told or seen == told:
        return seen or told
    if not has_total and seen.reasoning and told.output == (seen.output or 0) + seen.reasoning:
        # The framework's client knows that this provider counts reasoning apart.
        seen = seen._replace(output=told.output)
    first, second = (told, seen) if trusts_report else (seen, told)
    return Tokens._make([other if own is None else own for own, other in zip(first, second, strict=True)])


def usage_attributes(tokens: Tokens, replies: Collection[Response], provider: object) -> dict[str, Any]:
    """The counts, and all else that sets their price."""
    attributes: dict[str, Any] = dict(compress(zip(_TOKEN_KEYS, tokens, strict=False), tokens))
    if 0 in (totals := tokens[:2]):
        attributes[_TOKEN_KEYS[totals.index(0)]] = 0
    if len(replies) > 1 and len({str(reply.model) for reply in replies if reply.tokens and reply.model}) > 1:
        attributes[_MIXED_MODELS] = True
    for reply in replies:
        if reply.has_other_models_tokens:
            attributes[_MIXED_MODELS] = True
        if reply.service_tier and isinstance(reply.service_tier, str):
            key = (
                "openai.response.service_tier"
                if provider in _HAVE_A_STANDARD_TIER
                else "samespan.service_tier"
            )
            attributes[key] = label(reply.service_tier, MAX_TIER_BYTES)
        for lifetime, written in reply.cache_writes.items() if reply.cache_writes else ():
            if type(written) is int and 0 < written < 2**53 and _LIFETIME.fullmatch(str(lifetime)):
                key = f"samespan.usage.cache_write.{lifetime}.input_tokens"
                attributes[key] = attributes.get(key, 0) + written
    return attributes
