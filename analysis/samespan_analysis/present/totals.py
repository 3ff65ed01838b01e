"""Tokens and cost as text. A sum that leaves calls out is marked as a lower bound."""

from samespan_analysis.base import formatting
from samespan_analysis.model.runs import Totals
from samespan_analysis.present.tables import Headline


def input_tokens(totals: Totals) -> str:
    return _tokens(totals.input_tokens, totals)


def output_tokens(totals: Totals) -> str:
    return _tokens(totals.output_tokens, totals)


def all_tokens(totals: Totals) -> str:
    return _tokens(totals.tokens, totals)


def cost(totals: Totals) -> str:
    return formatting.dollars(totals.cost, at_least=totals.calls_without_cost > 0)


def usage_headlines(totals: Totals) -> list[Headline]:
    cached = f" ({totals.cache_read_tokens:,} cached)" if totals.cache_read_tokens else ""
    priced = f"for {formatting.plural(totals.model_calls, 'model call')}"
    if totals.calls_without_cost:
        priced = f"{formatting.plural(totals.calls_without_cost, 'call')} not priced"
    return [
        Headline(
            "Tokens", all_tokens(totals), f"{input_tokens(totals)} in{cached}, {output_tokens(totals)} out"
        ),
        Headline("Cost", cost(totals), priced),
    ]


def _tokens(count: int | None, totals: Totals) -> str:
    return formatting.count(count, at_least=totals.calls_without_tokens > 0)
