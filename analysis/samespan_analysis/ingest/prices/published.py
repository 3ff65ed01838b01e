"""List prices, from the data that genai-prices ships. Nothing is downloaded."""

import warnings
from contextlib import suppress
from datetime import datetime

from genai_prices import Usage, calc_price
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from samespan_analysis.ingest.prices.rates import Rate, Rates

# Provider names of the conventions that genai-prices does not know, or takes for another provider.
_PROVIDERS = {"x_ai": "x-ai", "gcp.gen_ai": "google", "azure.ai.inference": "azure", "az.ai.openai": "azure"}


class PublishedPrices:
    def __init__(self) -> None:
        self._models: dict[tuple[str | None, str], ModelInfo | None] = {}
        self._rates: dict[int, Rates] = {}

    def rates(self, provider: str | None, model: str, when: datetime) -> Rates:
        if (provider, model) not in self._models:
            self._models[provider, model] = None
            with suppress(LookupError), warnings.catch_warnings(action="ignore"):
                found = calc_price(
                    Usage(), model, provider_id=provider and _PROVIDERS.get(provider, provider)
                )
                self._models[provider, model] = found.model
        info = self._models[provider, model]
        if info is None:
            return ()
        price = info.get_prices(when)
        if id(price) not in self._rates:
            self._rates[id(price)] = rates_of(price)
        return self._rates[id(price)]


def rates_of(price: ModelPrice) -> Rates:
    """genai-prices takes 0.2 ms for each call, far more than reading the span does, so we take its rates."""
    given = [price.input_mtok, price.cache_read_mtok, price.cache_write_mtok, price.output_mtok]
    if price.input_mtok is None and any(value is not None for value in vars(price).values()):
        return ()  # billed by the hour, page or character
    steps = {tier.start + 1 for one in given if isinstance(one, TieredPrices) for tier in one.tiers}
    rates = []
    for tokens in sorted({0, *steps}):
        fresh, read, written, output = (_per_token(one, tokens) for one in given)
        fresh = fresh or 0.0
        call = (_per_token(price.requests_kcount, tokens) or 0.0) * 1000
        read, written = (fresh if rate is None else rate for rate in (read, written))
        rates.append(Rate(tokens, call, fresh, read, written, output or 0.0))
    return tuple(rates)


def _per_token(price: object, input_tokens: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = next((tier.price for tier in reversed(price.tiers) if input_tokens > tier.start), price.base)
    return None if price is None else float(str(price)) / 1e6
