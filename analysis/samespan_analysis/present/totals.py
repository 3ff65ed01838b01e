"""Tokens and cost as text. A sum that leaves calls out is marked as a lower bound."""

from samespan_analysis.base import formatting
from samespan_analysis.model.runs import Totals
from samespan_analysis.present.tables import Headline


def input_tokens(totals: Totals, *, estimate: bool = False) -> str:
    return _tokens(totals.input_tokens, totals, estimate)


def output_tokens(totals: Totals, *, estimate: bool = False) -> str:
    return _tokens(totals.output_tokens, totals, estimate)


def all_tokens(totals: Totals, *, estimate: bool = False) -> str:
    return _tokens(totals.tokens, totals, estimate)


def cost(totals: Totals, *, estimate: bool = False) -> str:
    return formatting.dollars(totals.cost, at_least=totals.calls_without_cost > 0, estimate=estimate)


def usage_headlines(totals: Totals, *, estimate: bool = False) -> list[Headline]:
    tokens_in, tokens_out, cached = (
        _tokens(count, totals, estimate)
        for count in (totals.input_tokens, totals.output_tokens, totals.cache_read_tokens)
    )
    parts = f"{tokens_in} in{f' ({cached} cached)' if totals.cache_read_tokens else ''}, {tokens_out} out"
    priced = f"for {formatting.plural(totals.model_calls, 'model call', estimate=estimate)}"
    if totals.calls_without_cost:
        priced = f"{formatting.plural(totals.calls_without_cost, 'call', estimate=estimate)} not priced"
    return [
        Headline("Tokens", all_tokens(totals, estimate=estimate), parts),
        Headline("Cost", cost(totals, estimate=estimate), priced),
    ]


def _tokens(count: int | None, totals: Totals, estimate: bool) -> str:
    return formatting.count(count, at_least=totals.calls_without_tokens > 0, estimate=estimate)
