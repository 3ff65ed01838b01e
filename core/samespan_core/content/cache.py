"""A cache of encoded content. A conversation's history is sent again with every model call."""

from collections.abc import Callable, Hashable

Entry = tuple[str, int]
"""Encoded text, and its size in bytes."""

_GENERATION_BYTES = 4_000_000
_ENTRY_OVERHEAD_BYTES = 400
_MAX_ENTRY_BYTES = _GENERATION_BYTES // 8


class Cache:
    """A cache of bounded size that needs no lock: an entry unused for a whole generation is dropped."""

    def __init__(self) -> None:
        self.recent: dict[Hashable, Entry] = {}
        self._older: dict[Hashable, Entry] = {}
        self._recent_bytes = 0

    def get_or_create(
        self, key: Hashable, key_size: int, create: Callable[..., Entry], *arguments: object
    ) -> Entry:
        """The entry for `key`, which on a miss is `create(*arguments)`."""
        entry = self.recent.get(key)
        if entry is not None:
            return entry
        entry = self._older.pop(key, None) or create(*arguments)
        size = key_size + entry[1] + _ENTRY_OVERHEAD_BYTES
        if size <= _MAX_ENTRY_BYTES:
            if self._recent_bytes + size > _GENERATION_BYTES:
                self._older, self.recent, self._recent_bytes = self.recent, {}, 0
            self.recent[key] = entry
            self._recent_bytes += size
        return entry
