"""The age public keys that trace files are encrypted to."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

VARIABLE = "SAMESPAN_ENCRYPT_TO"
_ATTRIBUTE = "samespan.recipients"
_LINE_START = b'{"resourceSpans":[{"resource":{"attributes":[{"key":"%b","value":{"stringValue":' % (
    _ATTRIBUTE.encode()
)
_LINE_END = b'}}]},"scopeSpans":[]}]}\n'


class Recipients:
    """Checked public keys. Raises `ValueError` for one that cannot be used, and `ImportError` without pyrage.

    An age file does not say who can open it. So our files begin with an OTLP request that has no spans and
    lists the keys, by which `samespan erase` rewrites a file for all its readers while it holds one's key.
    """

    def __init__(self, keys: str | Iterable[str], name: str = "encrypt_to") -> None:
        texts = [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else list(keys)
        if not all(isinstance(text, str) for text in texts):
            raise ValueError(f"{name} must be an age public key (age1...) or a list of them")
        self.keys = tuple(dict.fromkeys(" ".join(texts).replace(",", " ").lower().split()))
        if not self.keys:
            raise ValueError(f"{name} is empty: give an age public key (age1...), or leave it out")
        try:
            import pyrage
        except ImportError:
            raise ImportError(f"{name} needs an extra: pip install 'samespan[encryption]'") from None
        self._pyrage = pyrage
        self._parsed = [self._parse(key, name, number) for number, key in enumerate(self.keys, 1)]
        self._first_line = _LINE_START + json.dumps(",".join(self.keys)).encode() + _LINE_END

    @classmethod
    def from_environment(cls) -> Self | None:
        """An empty variable is an error too: a key that failed to arrive must not switch encryption off."""
        keys = os.environ.get(VARIABLE)
        return None if keys is None else cls(keys, VARIABLE)

    @classmethod
    def listed_in(cls, line: bytes) -> Self | None:
        """The keys in the first line of a decrypted file, if that is the line which `encrypt` put there."""
        if line.startswith(_LINE_START) and line.endswith(_LINE_END):
            with suppress(ValueError):
                return cls(json.loads(line[len(_LINE_START) : -len(_LINE_END)]))
        return None

    def encrypt(self, lines: bytes) -> bytes:
        """A whole age file."""
        return bytes(self._pyrage.encrypt(self._first_line + lines, self._parsed))

    def room_in(self, file_bytes: int) -> int:
        """The bytes of lines that fit a file of this size, beside age's header and a tag each 64 KiB."""
        return file_bytes - file_bytes // 4096 - 1024 - 256 * len(self.keys)

    def _parse(self, key: str, name: str, number: int) -> Any:
        # No message quotes the key, which may be a secret one.
        if key.startswith("age-secret-key-"):
            raise ValueError(f"{name} holds a secret key; give its public key, which age-keygen -y prints")
        try:
            recipient = self._pyrage.x25519.Recipient.from_str(key)
            self._pyrage.encrypt(b"", [recipient])
        except BaseException as error:
            # A well-formed key that is no point of the curve makes pyrage panic.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            which = f"key {number} of {name}" if len(self.keys) > 1 else name
            raise ValueError(f"{which} is not an age public key (age1...) as age-keygen makes them") from None
        return recipient
