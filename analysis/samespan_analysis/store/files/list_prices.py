"""Keeps the list prices that a cache's calls need, because loading genai-prices takes most of a second."""

from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec

from samespan_analysis.ingest.prices.pricing import ListRates
from samespan_analysis.ingest.prices.rates import PriceKey, Rates
from samespan_core.base.files import replacing

_Saved = tuple[str, list[tuple[PriceKey, Rates]]]
"""The version of genai-prices, and its rates."""

_NAME = "list-prices.json"


def load_list_prices(folder: Path) -> ListRates:
    """The saved list prices, if the installed genai-prices gave them."""
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        saved_by, rates = msgspec.json.decode((folder / _NAME).read_bytes(), type=_Saved)
        if saved_by == version("genai-prices"):
            return dict(rates)
    return {}


def save_list_prices(folder: Path, rates: ListRates, keys: Iterable[PriceKey]) -> None:
    """Save those of the rates that `keys` need, so that no name outlives the file that had it."""
    kept = [(key, rates[key]) for key in keys if key in rates]
    with suppress(OSError), replacing(folder / _NAME) as file:
        file.write(msgspec.json.encode((version("genai-prices"), kept)))
