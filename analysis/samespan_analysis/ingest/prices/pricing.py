"""What a model call cost: by the user's price file, or else by genai-prices, at the time of the call."""

import functools
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from samespan_analysis.ingest.prices.own import OwnPrices, rates_on
from samespan_analysis.ingest.prices.rates import Rates
from samespan_analysis.model.spans import Span

if TYPE_CHECKING:
    from samespan_analysis.ingest.prices.published import PublishedPrices

PERIOD_NS = 1800 * 10**9
"""Prices change by date or time of day, but only on the hour or half hour."""

ListRates = dict[tuple[str | None, str, int], Rates]
"""By provider, model and period."""


class Prices:
    """Looks up rates and costs. `path` is the user's price file."""

    def __init__(self, path: Path | None) -> None:
        self._own = OwnPrices(path) if path else None
        self.list_rates: ListRates = {}
        """The list prices looked up so far. Filling it in beforehand saves loading genai-prices."""
        self.rates = functools.lru_cache(maxsize=4096)(self._rates)

    def cost(self, span: Span) -> float | None:
        if span.input_tokens is None and span.output_tokens is None:
            return None
        tokens_in, tokens_out = span.input_tokens or 0, span.output_tokens or 0
        if not tokens_in and not tokens_out:
            return 0.0
        rates = self.rates(span.provider, span.model, span.response_model, span.start_ns // PERIOD_NS)
        for start, call, per_input, per_read, per_write, per_output in reversed(rates):
            if tokens_in >= start:
                read, written = span.cache_read_tokens or 0, span.cache_write_tokens or 0
                # More cached than input means that the instrumentor left the cached ones out.
                fresh = tokens_in - read - written if tokens_in >= read + written else tokens_in
                return (
                    call + fresh * per_input + read * per_read + written * per_write + tokens_out * per_output
                )
        return None

    def _rates(
        self, provider: str | None, model: str | None, response_model: str | None, period: int
    ) -> Rates:
        models = [name for name in (response_model, model) if name]
        when = datetime.fromtimestamp(period * PERIOD_NS // 10**9, UTC)
        if self._own and (rates := rates_on(when.date(), self._own.candidates(provider, models))):
            return rates
        for name in models:
            key = provider, name, period
            if key not in self.list_rates:
                self.list_rates[key] = self._published.rates(provider, name, when)
            if rates := self.list_rates[key]:
                return rates
        return ()

    @functools.cached_property
    def _published(self) -> "PublishedPrices":
        from samespan_analysis.ingest.prices.published import PublishedPrices

        return PublishedPrices()
