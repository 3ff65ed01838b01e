"""Files that are encrypted with age, and the secret keys that open them in memory."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from samespan_analysis.base import limits
from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.formats.compression import Stream
from samespan_analysis.ingest.formats.errors import FormatError, TooLargeError

SUFFIX = ".age"
_START = re.compile(rb"age-encryption\.org/|\s*-----BEGIN AGE ENCRYPTED FILE-----")
_SECRET = "AGE-SECRET-KEY-"
_MAX_IDENTITY_BYTES = 2**20
_PIECE_BYTES = 2**16


class KeyNeededError(UserError):
    """An encrypted file that none of the keys opens. To skip it would make totals wrong."""


def is_encrypted(start: bytes) -> bool:
    return _START.match(start) is not None


class Identities:
    """The keys in files that `age-keygen` wrote. No message quotes one."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._keys = [key for path in paths for key in _read_keys(Path(path).expanduser())]

    def __bool__(self) -> bool:
        return bool(self._keys)

    @property
    def public_keys(self) -> list[str]:
        return [str(key.to_public()) for key in self._keys]

    def public_keys_of(self, file: BinaryIO) -> list[str]:
        """Of those keys that open this sound file."""
        import pyrage

        file.seek(0)
        data, found = file.read(), set()
        for key in self._keys:
            with suppress(pyrage.DecryptError):
                pyrage.decrypt(data, [key])
                found.add(str(key.to_public()))
        return sorted(found)

    def decrypt(self, file: BinaryIO | Stream, label: str) -> bytes:
        """Raises `KeyNeededError`, or `FormatError` for a damaged file."""
        if not self._keys:
            raise KeyNeededError(f"{label} is encrypted; give the file with its secret key as --identity")
        import pyrage

        # In pieces, since a read allocates all that it is asked for.
        pieces = iter(partial(file.read, _PIECE_BYTES), b"")
        data = b"".join(islice(pieces, limits.MAX_DOCUMENT_BYTES // _PIECE_BYTES + 1))
        is_too_large = len(data) > limits.MAX_DOCUMENT_BYTES
        try:
            # The start of a file is enough to tell a wrong key.
            plain = bytes(pyrage.decrypt(data[:_PIECE_BYTES] if is_too_large else data, self._keys))
        except pyrage.DecryptError as error:
            if "No matching keys" in str(error):
                raise KeyNeededError(f"{label} is encrypted to another key than that of --identity") from None
            if not is_too_large:
                raise FormatError("the encrypted data is damaged or cut short") from None
        if is_too_large:
            raise TooLargeError
        return plain


NO_IDENTITIES = Identities()


def _read_keys(path: Path) -> list[Any]:
    if _SECRET in str(path).upper():
        raise UserError("--identity takes the name of a file that holds the secret key, not the key itself")
    import pyrage

    try:
        with path.open("rb") as file:
            data = file.read(_MAX_IDENTITY_BYTES)
    except OSError as error:
        raise UserError(f"cannot read the identity file {path}: {error.strerror}") from None
    if is_encrypted(data):
        raise UserError(f"{path} is itself encrypted; pass it as --identity <(age -d {path.name})")
    if b"\0" in data:
        raise UserError(f"{path} is not an age identity file in UTF-8; make one with age-keygen -o FILE")
    keys = []
    for number, line in enumerate(map(str.strip, data.decode("utf-8-sig", "replace").splitlines()), 1):
        if line and not line.startswith("#"):
            try:
                keys.append(pyrage.x25519.Identity.from_str(line))
            except pyrage.IdentityError:
                fault = "a public key, not" if line.startswith("age1") else "not"
                raise UserError(f"{path}, line {number}: {fault} an age secret key ({_SECRET}1...)") from None
    if not keys:
        raise UserError(f"{path} holds no age secret key ({_SECRET}1...)")
    return keys
