"""What a model call cost: by the user's price file, or else by genai-prices, at the time of the call."""

import functools
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from samespan_analysis.ingest.prices.own import OwnPrices, rates_on
from samespan_analysis.ingest.prices.rates import PERIOD_NS, PriceKey, Rate, Rates
from samespan_analysis.model.spans import CACHE_LIFETIMES, Span

if TYPE_CHECKING:
    from samespan_analysis.ingest.prices.published import PublishedPrices

ListRates = dict[PriceKey, Rates]


class Prices:
    """Looks up rates and costs. `path` is the user's price file."""

    def __init__(self, path: Path | None) -> None:
        self._own = OwnPrices(path, lambda *call: self._published.is_seller(*call)) if path else None
        self.list_rates: ListRates = {}
        """The list prices looked up so far. Filling it in beforehand saves loading genai-prices."""
        self.rates = functools.lru_cache(maxsize=4096)(self._rates)

    def cost(self, span: Span) -> float | None:
        if not span.input_tokens and not span.output_tokens:
            is_known = span.input_tokens == 0 and (span.output_tokens == 0 or span.kind != "model")
            return 0.0 if is_known else None
        if span.unpriceable:
            return None
        period = span.start_ns // PERIOD_NS
        key = PriceKey(span.provider, span.host, span.model, span.response_model, span.service_tier, period)
        for rate in reversed(self.rates(key)):
            if (span.input_tokens or 0) >= rate.from_input_tokens:
                return _cost_at(rate, span)
        return None

    def unused(self, keys: Iterable[PriceKey]) -> list[str]:
        """One message for each entry of the price file that fits none of these calls."""
        return self._own.unused(keys) if self._own else []

    def _rates(self, key: PriceKey) -> Rates:
        when = datetime.fromtimestamp(key.period * PERIOD_NS // 10**9, UTC)
        if self._own and (rates := rates_on(when.date(), self._own.candidates(key))):
            return rates
        if key not in self.list_rates:
            self.list_rates[key] = self._published.rates(key, when)
        return self.list_rates[key]

    @functools.cached_property
    def _published(self) -> "PublishedPrices":
        from samespan_analysis.ingest.prices.published import PublishedPrices

        return PublishedPrices()


def _cost_at(rate: Rate, span: Span) -> float | None:
    cost, timed = rate.call + (span.output_tokens or 0) * rate.output, 0
    for lifetime in CACHE_LIFETIMES:
        if tokens := getattr(span, f"cache_write_{lifetime}_tokens"):
            if (price := getattr(rate, f"cache_write_{lifetime}")) is None:
                return None
            cost, timed = cost + tokens * price, timed + tokens
    tokens_in, read = span.input_tokens or 0, span.cache_read_tokens or 0
    written = max(span.cache_write_tokens or 0, timed)
    # The input may be unknown where the cached tokens are not.
    fresh = tokens_in - read - written if tokens_in >= read + written else tokens_in
    return cost + fresh * rate.input + read * rate.cache_read + (written - timed) * rate.cache_write
