"""What tokens cost, as plain numbers that Python and SQL can both apply."""

import re
from typing import NamedTuple

PERIOD_NS = 1800 * 10**9
"""Prices change by date or time of day, but only on the hour or half hour."""

# `auto` is the standard tier unless an OpenAI project is set up otherwise. `on_demand` is Groq's word.
_STANDARD_TIERS = ("default", "standard", "auto", "on_demand")
_API = re.compile(r"\.(?:chat|responses|messages|completion|embedding)$")


class PriceKey(NamedTuple):
    """What decides a call's rates: fields of its span, and the period in which it started."""

    provider: str | None
    host: str | None
    model: str | None
    response_model: str | None
    service_tier: str | None
    period: int


class Rate(NamedTuple):
    """US dollars for each call and each token. The price of a cache's lifetime is `None` if unknown."""

    from_input_tokens: int
    """It applies to all tokens of a call that has at least this many input tokens."""
    call: float
    input: float
    cache_read: float
    cache_write: float
    """For writes that name no lifetime."""
    output: float
    cache_write_5m: float | None = None
    cache_write_30m: float | None = None
    cache_write_1h: float | None = None
    cache_write_12h: float | None = None


Rates = tuple[Rate, ...]
"""From 0 input tokens upwards. Empty if the price is unknown."""


def without_api(provider: str) -> str:
    """The provider's name alone. The Vercel AI SDK adds that of the API, as in `groq.chat`."""
    return _API.sub("", provider)


def special_tier(service_tier: str | None) -> str | None:
    """The tier in lower case, or `None` for the standard one under any of its names."""
    tier = (service_tier or "").lower()
    return tier if tier and tier not in _STANDARD_TIERS else None
