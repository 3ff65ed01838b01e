"""Writes a report's file."""

from pathlib import Path

from samespan_analysis.base.errors import UserError
from samespan_core.base.files import replacing


def save(path: Path, text: str, *, private: bool) -> None:
    """Write all of `text` or nothing. A `private` file is for its owner alone, like the traces it quotes."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, 0o600 if private else 0o666) as file:
            file.write(text.encode(errors="backslashreplace"))
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
