"""What `serve --receive` does beside the dashboard: it writes a folder, prunes it and has it read."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.new_warnings import NewWarnings
from samespan_analysis.base.times import parse_length
from samespan_analysis.ingest.formats.decryption import Identities, KeyNeededError
from samespan_analysis.model.source import Warn
from samespan_analysis.server.access import Tokens
from samespan_analysis.server.changes import Changes
from samespan_analysis.server.receiving.routes import Receiver
from samespan_analysis.server.receiving.writer import Writer
from samespan_analysis.server.retention import Retention
from samespan_analysis.store.files.stale_copies import remove_stale_copies
from samespan_core.export.encryption import Recipients
from samespan_core.export.files import make_directory

# A request gives up the interpreter dozens of times, and by default waits 5 ms for it while runs are read.
_SWITCH_SECONDS = 0.0005
_SECONDS_BETWEEN_OPENINGS = 5.0


class Backend:
    """Making one checks the options, and changes nothing."""

    def __init__(
        self,
        locations: Sequence[str],
        keep: str | None,
        encrypt_to: Sequence[str] | None,
        identities: Identities,
        warn: Warn,
    ) -> None:
        folder, *others = locations
        if (
            others
            or folder == "-"
            or "://" in folder
            or (os.path.exists(folder) and not os.path.isdir(folder))
        ):
            raise UserError("--receive needs exactly one folder, to which it writes")
        self._folder, self._warn = folder, warn
        try:
            self._recipients = (
                Recipients(encrypt_to, "--encrypt-to") if encrypt_to else Recipients.from_environment()
            )
        except ValueError as error:
            raise UserError(str(error)) from None
        if identities and self._recipients is None:
            warn("what is received is stored as plain text; to encrypt it, give --encrypt-to")
        elif (
            identities and self._recipients and set(self._recipients.keys).isdisjoint(identities.public_keys)
        ):
            raise UserError("--identity opens none of the keys that the traces are to be encrypted to")
        self.can_read = bool(identities) or self._recipients is None
        self._changes: Changes | None = None
        self._opening_due, self._opening_warnings = float("-inf"), NewWarnings(warn)
        self._retention = None
        if keep is not None:
            if (keep_ns := parse_length(keep)) < 10**9:
                raise UserError("--keep must be a second or more")
            self._retention = Retention(folder, keep_ns, identities, warn)

    def start(self, tokens: Tokens) -> Receiver:
        directory = Path(self._folder).resolve()
        try:
            make_directory(directory)
        except OSError as error:
            raise UserError(f"cannot create {self._folder}: {error.strerror}") from None
        if not os.access(directory, os.W_OK | os.X_OK):
            raise UserError(f"cannot write in {self._folder}")
        sys.setswitchinterval(_SWITCH_SECONDS)
        return Receiver(Writer(directory, self._recipients), tokens, self._warn)

    def keep_up(self, open_dashboard: Callable[[], Changes], on_failure: Callable[[], None]) -> None:
        """Do what is due. Call it often, once senders are served: they cannot wait for the first read."""
        if self.can_read and self._changes is None and time.monotonic() >= self._opening_due:
            self._open(open_dashboard, on_failure)
        has_pruned = self._retention is not None and self._retention.prune_if_due()
        if self._changes is not None:
            self._changes.read(at_once=has_pruned)
        # Only now, so that the dashboard's cache has dropped the old rows, and need not be built again.
        if has_pruned:
            remove_stale_copies(self._warn)

    def _open(self, open_dashboard: Callable[[], Changes], on_failure: Callable[[], None]) -> None:
        """A folder that cannot be read, as with no room for the cache, is still written to and pruned."""
        try:
            self._changes = open_dashboard()
        except KeyNeededError:
            raise
        except (UserError, OSError) as error:
            message = f"traces are received, but the dashboard cannot read them yet: {error}"
            self._opening_warnings.tell([message])
            self._opening_due = time.monotonic() + _SECONDS_BETWEEN_OPENINGS
            on_failure()
