"""Writes a report's file."""

import os
import secrets
from pathlib import Path

from samespan_analysis.base.errors import UserError


def save(path: Path, text: str, *, private: bool) -> None:
    """All or nothing. A `private` file is for its owner alone, like the traces that it quotes."""
    draft = path.with_name(f".samespan-{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if private else 0o666
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode(errors="backslashreplace"))
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise UserError(f"cannot write {path}: {error.strerror}") from None
