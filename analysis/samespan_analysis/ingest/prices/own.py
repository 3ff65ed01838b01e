"""The user's price file."""

import json
import tomllib
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any

import msgspec

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.limits import MAX_PRICE_FILE_BYTES
from samespan_analysis.ingest.prices.rates import Rate, Rates

_Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    """US dollars for a million tokens."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    provider: str | None = None
    since: date = date.min
    above: Annotated[int, msgspec.Meta(ge=0, lt=10**12)] = 0

    def rate(self) -> Rate:
        prices = (self.input, self.cache_read, self.cache_write, self.output)
        start = self.above + 1 if self.above else 0
        return Rate(start, 0.0, *((self.input if price is None else price) / 1e6 for price in prices))


class OwnPrices:
    def __init__(self, path: Path) -> None:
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

    def candidates(self, provider: str | None, models: list[str]) -> list[list[_Entry]]:
        """The entries under each name that fits: exact names first, then patterns, the longest first."""
        models = [model.lower() for model in models]
        patterns = sorted((name for name in self._models if "*" in name), key=len, reverse=True)
        names = models + [name for name in patterns if any(fnmatchcase(model, name) for model in models)]

        return [
            [
                entry
                for entry in self._models.get(name, ())
                if (entry.provider and entry.provider.lower()) == wanted
            ]
            for name in names
            for wanted in (provider and provider.lower(), None)
        ]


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
        if len({(entry.provider, entry.since, entry.above) for entry in listed}) < len(listed):
            raise ValueError(f"{name!r} has two prices for the same calls")
        if listed and all(entry.above for entry in listed):
            raise ValueError(f"{name!r} also needs prices without `above`, for smaller calls")
    return parsed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"{key!r} appears twice")
        values[key] = value
    return values
