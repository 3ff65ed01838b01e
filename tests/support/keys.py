"""age keys, and files that are encrypted by hand."""

from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Key:
    file: Path
    public: str

    def decrypt(self, path):
        pyrage = pytest.importorskip("pyrage")
        secret = pyrage.x25519.Identity.from_str(self.file.read_text().split()[-1])
        return pyrage.decrypt(path.read_bytes(), [secret])


def make_key(file):
    """The file is laid out as `age-keygen` does it."""
    secret = pytest.importorskip("pyrage").x25519.Identity.generate()
    file.write_text(f"# created: 2026-01-01T00:00:00Z\n# public key: {secret.to_public()}\n{secret}\n")
    return Key(file, str(secret.to_public()))


def encrypt(path, *keys, listed=()):
    """Replace the file by one with `.age`. Its first line lists the keys `listed`, as a recording's does."""
    pyrage = pytest.importorskip("pyrage")
    first = (
        '{"resourceSpans":[{"resource":{"attributes":[{"key":"samespan.recipients","value":{"stringValue":"'
        + ",".join(key.public for key in listed)
        + '"}}]},"scopeSpans":[]}]}\n'
    )
    data = (first.encode() if listed else b"") + path.read_bytes()
    target = path.with_name(f"{path.name}.age")
    target.write_bytes(pyrage.encrypt(data, [pyrage.x25519.Recipient.from_str(key.public) for key in keys]))
    path.unlink()
    return target
