"""Hides personal data in the names that a figures-only view shows."""

import secrets

from samespan_core.content.redaction import Redactor

# Programs join a phone number to other words in an id, as in `user-14155552671`. In prose, which the
# redactor is tuned for, such a code is left alone.
_NUMBER = (
    r"(?<![0-9A-Za-z])\+?(?:[0-9]{10,15}|(?:[0-9]{1,3}[-.])?[0-9]{3}[-.][0-9]{3}[-.][0-9]{4})(?![0-9A-Za-z])"
)
_MAX_CACHED_NAMES = 500_000


class NameMask:
    """Replaces addresses, numbers and secrets by keyed hashes, so that different names stay different.

    The key is new for each instance: with a known key, a phone number could be found by trying them all.
    """

    def __init__(self) -> None:
        self._redactor = Redactor(
            patterns={"number": _NUMBER}, replace="hash", hash_key=secrets.token_bytes(32)
        )
        self._masked: dict[str, str] = {}
        self._originals: dict[str, str] = {}

    def mask(self, name: str) -> str:
        masked = self._masked.get(name)
        if masked is None:
            if len(self._masked) >= _MAX_CACHED_NAMES:
                self._masked = {}
            masked = self._masked[name] = self._redactor.redact(name)
            if masked != name:
                self._originals[masked] = name
        return masked

    def original(self, shown: str) -> str | None:
        """The name that is shown as `shown`. `None` if no name is, because `shown` would itself be masked."""
        return self._originals.get(shown) or (shown if self._redactor.redact(shown) == shown else None)

    def shown_with(self, lowered: str) -> list[str]:
        """The names masked so far that contain this lower-case text as shown, but not as written."""
        return [
            name
            for masked, name in list(self._originals.items())
            if lowered in masked.lower() and lowered not in name.lower()
        ]
