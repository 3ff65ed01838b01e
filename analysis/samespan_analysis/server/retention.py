"""`--keep`: prunes the receiver's folder from time to time."""

import time

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.new_warnings import NewWarnings
from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.model.source import Warn
from samespan_analysis.store.removal.prune import prune


class Retention:
    def __init__(self, folder: str, keep_ns: int, identities: Identities, warn: Warn) -> None:
        self._folder, self._keep_ns, self._identities = folder, keep_ns, identities
        self._period = min(keep_ns / 1e9 / 10, 3600)
        self._due = float("-inf")
        self._warnings = NewWarnings(warn)

    def prune_if_due(self) -> bool:
        """Whether a file has changed. A failure is told once, and tried again the next time."""
        if time.monotonic() < self._due:
            return False
        messages: list[str] = []
        has_changed = True
        try:
            before_ns = time.time_ns() - self._keep_ns
            removed = prune(
                [self._folder], before_ns, self._identities or None, messages.append, dry_run=False
            )
            messages += removed.errors
            has_changed = bool(removed.files or removed.trimmed)
        except (UserError, OSError) as error:
            messages.append(f"cannot prune: {error}")
        self._warnings.tell(messages)
        self._due = time.monotonic() + self._period
        return has_changed
