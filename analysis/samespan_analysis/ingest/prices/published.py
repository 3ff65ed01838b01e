"""List prices, from the data that genai-prices ships. Nothing is downloaded."""

import functools
import re
import warnings
from contextlib import suppress
from datetime import datetime

from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, PriceCalculation, TieredPrices

from samespan_analysis.ingest.conventions.names import FRAMEWORK_OF_SCOPE
from samespan_analysis.ingest.prices.models import has_open_weights, is_proprietary
from samespan_analysis.ingest.prices.rates import PriceKey, Rate, Rates, special_tier, without_api
from samespan_core.base.hosts import provider_at

# Provider names of the conventions that genai-prices does not know, or takes for another provider.
_PROVIDERS = {
    **dict.fromkeys(("azure.ai.openai", "azure.ai.inference", "az.ai.openai"), "azure"),
    "x_ai": "x-ai",
    "gcp.gen_ai": "google",
}
# Their URLs in genai-prices also cover their customers' own gateways and servers.
_PLATFORMS = ("azure", "google", "modal")
# Gateways speak these protocols for every vendor's models.
_PROTOCOLS = ("openai", "anthropic")
# These name themselves as the provider. `gateway` is Vercel's.
_FRAMEWORK = re.compile(
    "|".join(map(re.escape, FRAMEWORK_OF_SCOPE))
    + r"|pydantic_ai|agent.framework|semantic.kernel|haystack|mastra|^agno$|^dspy$|^gateway$"
)
_BEDROCK_MODEL = re.compile(r"(?:[a-z-]+\.)?(?:anthropic|amazon)\.[a-z]|[a-z0-9-]+\.[a-z0-9.-]+-v?\d+:\d+$")
# genai-prices files a tier under the provider's own parameter.
_TIER_PARAMETERS = ("service_tier", "processing", "speed")


class PublishedPrices:
    def __init__(self) -> None:
        self._find = functools.cache(_find)

    def rates(self, key: PriceKey, when: datetime) -> Rates:
        found = self._find(key.provider, key.host, key.model, key.response_model)
        if found is None:
            return ()
        model, tier = found.model, special_tier(key.service_tier)
        if tier is None:
            return _rates_of(model, model.get_prices(when))
        context = dict.fromkeys(_TIER_PARAMETERS, tier)
        # Asked for a tier that it lacks, genai-prices gives the standard price. And a provider that borrows
        # another's prices, as Azure does OpenAI's, does not borrow its tiers.
        is_listed = any(
            variant.when.items() <= context.items()
            and (variant.constraint is None or variant.constraint.active(when))
            for variant in model.price_variants or ()
        )
        if is_listed and any(model is own for own in found.provider.models):
            return _rates_of(model, model.get_prices(when, context))
        return ()

    def is_seller(self, provider: str, key: PriceKey) -> bool:
        """Whether a call that names no provider, or a framework as one, has this provider's list price."""
        if key.provider and not _FRAMEWORK.search(key.provider.lower()):
            return False
        found = self._find(key.provider, key.host, key.model, key.response_model)
        with suppress(LookupError):
            named = get_snapshot().find_provider(None, _PROVIDERS.get(provider, provider), None)
            return found is not None and found.provider.id == named.id
        return False


def _find(
    provider: str | None, host: str | None, model: str | None, response_model: str | None
) -> PriceCalculation | None:
    names = [name for name in (response_model, model) if name]
    owner = host and (provider_at(host, provider) or _listed_owner(host))
    is_routed = _FRAMEWORK.search(provider.lower()) if provider else any("/" in name for name in names)
    if not owner and is_routed:
        # Routers put the vendor before the model. Who served it is unknown, unless its id is Bedrock's.
        names = [name.rpartition("/")[2] for name in names]
        is_bedrock = not host and any(map(_BEDROCK_MODEL.match, names))
        sellers, anyone_serves = ["aws" if is_bedrock else None], not is_bedrock
    elif owner or not host:
        sellers, anyone_serves = [owner or (provider and without_api(provider))], False
    else:
        sellers, anyone_serves = [provider, None] if provider in _PROTOCOLS else [provider], True
    if anyone_serves and names and has_open_weights(names[0]):
        return None
    for name in names:
        for seller in sellers:
            with suppress(LookupError), warnings.catch_warnings(action="ignore"):
                found = calc_price(Usage(), name, provider_id=seller and _PROVIDERS.get(seller, seller))
                return None if anyone_serves and not is_proprietary(found.model.id) else found
    return None


def _listed_owner(host: str) -> str | None:
    """The provider at a host that a newer genai-prices knows."""
    with suppress(LookupError):
        found = get_snapshot().find_provider(None, None, f"https://{host.lower()}/")
        return None if found.id in _PLATFORMS else found.id
    return None


def _rates_of(model: ModelInfo, price: ModelPrice) -> Rates:
    """genai-prices takes 0.2 ms for each call, far more than reading the span does, so we take its rates."""
    given = [price.input_mtok, price.cache_read_mtok, price.cache_write_mtok, price.output_mtok]
    given += [price.cache_write_5m_mtok, price.cache_write_1h_mtok]
    if price.input_mtok is None and any(value is not None for value in vars(price).values()):
        return ()  # billed by the hour, page or character
    steps = {tier.start + 1 for one in given if isinstance(one, TieredPrices) for tier in one.tiers}
    rates = []
    for tokens in sorted({0, *steps}):
        fresh, read, written, output, five_minutes, hour = (_per_token(one, tokens) for one in given)
        fresh = fresh or 0.0
        call = (_per_token(price.requests_kcount, tokens) or 0.0) * 1000
        read, written = (fresh if rate is None else rate for rate in (read, written))
        # The plain price of a write is that of the default lifetime: 30 minutes at OpenAI, 5 elsewhere.
        half_hour = written if "gpt-" in model.id else None
        if five_minutes is None and half_hour is None:
            five_minutes = written
        if hour is None and "claude" in model.id:
            hour = 2 * fresh  # Anthropic's rule, which genai-prices lacks for some models at resellers
        rates.append(Rate(tokens, call, fresh, read, written, output or 0.0, five_minutes, half_hour, hour))
    return tuple(rates)


def _per_token(price: object, input_tokens: int) -> float | None:
    if isinstance(price, TieredPrices):
        price = next((tier.price for tier in reversed(price.tiers) if input_tokens > tier.start), price.base)
    return None if price is None else float(str(price)) / 1e6
