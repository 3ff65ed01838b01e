"""The user's price file."""

import json
import tomllib
from collections.abc import Callable, Iterable
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

import msgspec

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.limits import MAX_PRICE_FILE_BYTES
from samespan_analysis.ingest.prices.rates import PriceKey, Rate, Rates, special_tier, without_api
from samespan_core.base.hosts import provider_at

_Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    """US dollars for a million tokens."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    cache_write_5m: _Dollars | None = None
    cache_write_30m: _Dollars | None = None
    cache_write_1h: _Dollars | None = None
    cache_write_12h: _Dollars | None = None
    provider: str | None = None
    service_tier: str | None = None
    since: date = date.min
    above: Annotated[int, msgspec.Meta(ge=0, lt=10**12)] = 0

    def __post_init__(self) -> None:
        self.provider = (self.provider or "").strip().lower() or None
        self.service_tier = special_tier((self.service_tier or "").strip())

    def rate(self) -> Rate:
        read, written = (self.input if one is None else one for one in (self.cache_read, self.cache_write))
        # These two are the providers' default lifetimes.
        short = (written if one is None else one for one in (self.cache_write_5m, self.cache_write_30m))
        long = (None if one is None else one / 1e6 for one in (self.cache_write_1h, self.cache_write_12h))
        known = (price / 1e6 for price in (self.input, read, written, self.output, *short))
        return Rate._make((self.above + 1 if self.above else 0, 0.0, *known, *long))


class OwnPrices:
    """The entries of a price file. `is_seller` finds the provider of a call that does not name it."""

    def __init__(self, path: Path, is_seller: Callable[[str, PriceKey], bool]) -> None:
        self._is_seller = is_seller
        try:
            with path.open("rb") as file:
                text = file.read(MAX_PRICE_FILE_BYTES + 1)
            self._models = _parse(text, path.suffix.lower())
        except OSError as error:
            raise UserError(f"cannot read the price file {path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UserError(f"{path}: the price file is not UTF-8 text; save it as UTF-8") from None
        except RecursionError:
            raise UserError(f"{path}: the price file is nested too deeply") from None
        except ValueError as error:
            raise UserError(f"{path}: {error}") from None

    def candidates(self, key: PriceKey) -> list[list[_Entry]]:
        """The entries under each name that fits: exact names first, then patterns, the longest first."""
        models = [model.lower() for model in (key.response_model, key.model) if model]
        named, tier = key.provider and key.provider.lower(), special_tier(key.service_tier)
        patterns = sorted((name for name in self._models if "*" in name), key=len, reverse=True)
        names = models + [name for name in patterns if any(fnmatchcase(model, name) for model in models)]
        stated = [*filter(None, (provider_at(key.host or "", named), named, without_api(named or "")))]

        found = []
        for name in names:
            entries = [entry for entry in self._models.get(name, ()) if entry.service_tier == tier]
            others = (one.provider for one in entries if one.provider and one.provider not in stated)
            sellers = [provider for provider in others if self._is_seller(provider, key)]
            for wanted in dict.fromkeys((*stated, *sellers, None)):
                found.append([entry for entry in entries if entry.provider == wanted])
        return found

    def unused(self, keys: Iterable[PriceKey]) -> list[str]:
        """A message for each model, provider and tier in the file that fits none of these calls."""
        calls = {key._replace(period=0) for key in keys}
        used = {id(entry) for key in calls for entries in self.candidates(key) for entry in entries}
        messages = []
        for name, entries in self._models.items():
            for entry in entries:
                if id(entry) not in used:
                    limits = (("provider", entry.provider), ("service_tier", entry.service_tier))
                    only = " and ".join(f"{label} {value!r}" for label, value in limits if value)
                    messages.append(f"the price of {name!r}{only and f' with {only}'} matches no call")
        return list(dict.fromkeys(messages))


def rates_on(day: date, candidates: list[list[_Entry]]) -> Rates:
    for entries in candidates:
        current = sorted((entry for entry in entries if entry.since <= day), key=lambda entry: entry.since)
        tiers = {entry.above: entry.rate() for entry in current}
        if 0 in tiers:
            return tuple(sorted(tiers.values()))
    return ()


def _parse(raw: bytes, suffix: str) -> dict[str, list[_Entry]]:
    if len(raw) > MAX_PRICE_FILE_BYTES:
        raise ValueError(f"the price file is larger than the limit of {MAX_PRICE_FILE_BYTES // 2**20} MiB")
    text = raw.decode("utf-8-sig")
    is_json = suffix == ".json" or text.lstrip().startswith("{")
    try:
        models = json.loads(text, object_pairs_hook=_without_repeats) if is_json else tomllib.loads(text)
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        raise ValueError(f"not valid {'JSON' if is_json else 'TOML'}: {error}") from None
    if not isinstance(models, dict):
        raise ValueError("the price file must map each model's name to its prices")
    parsed: dict[str, list[_Entry]] = {}
    for name, value in models.items():
        try:
            entries = [
                msgspec.convert(one, _Entry) for one in (value if isinstance(value, list) else [value])
            ]
        except msgspec.ValidationError as error:
            dotted = (
                not is_json and isinstance(value, dict) and any(isinstance(v, dict) for v in value.values())
            )
            hint = '; a name with a dot needs quotes, as in ["qwen2.5-max"]' if dotted else ""
            raise ValueError(f"the prices of {name!r}: {error}{hint}") from None
        listed = parsed.setdefault(name.strip().lower(), [])
        listed += entries
        calls = {(one.provider, one.service_tier, one.since, one.above) for one in listed}
        if len(calls) < len(listed):
            raise ValueError(f"{name!r} has two prices for the same calls")
        if {tier for _, tier, _, _ in calls} != {tier for _, tier, _, above in calls if not above}:
            raise ValueError(f"{name!r} also needs prices without `above`, for smaller calls")
    return parsed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"{key!r} appears twice")
        values[key] = value
    return values
