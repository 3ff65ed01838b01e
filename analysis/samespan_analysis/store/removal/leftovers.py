"""Looks through a file's lines for what `erase` should remove and cannot."""

import re
from collections.abc import Iterator

from samespan_analysis.base import limits
from samespan_analysis.ingest.formats.compression import unpacked, unpacking
from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.ingest.formats.errors import FormatError
from samespan_analysis.ingest.formats.files import decrypted
from samespan_analysis.store.removal.erase_list import EraseList
from samespan_analysis.store.removal.stored_lines import batch_in, lines_of, stored_in

NOT_OURS = "holds runs that are to be erased, but samespan did not write it"
# Control characters, but for those of white space, bells and colours.
_BINARY = re.compile(rb"[\0-\x06\x0e-\x1a]")


class LeftoverError(Exception):
    """Why a file keeps, or may keep, something of the subject's."""


def check_ours(path: str, chosen: EraseList, identities: Identities) -> list[int]:
    """Raises `LeftoverError` unless `Remover` gets it all. Gives the numbers of damaged lines that stay."""
    damaged = []
    for number, line in _lines(path, identities):
        if (batch := batch_in(line)) is not None:
            if chosen.count_in(batch) > _count_stored(line, chosen):
                raise LeftoverError(f"line {number} is to be erased, but is not as samespan wrote it")
        elif not chosen.line_goes(line):
            _check_text(number, line, chosen)
            damaged.append(number)
    return damaged


def check_other(path: str, chosen: EraseList, identities: Identities, *, is_read: bool) -> None:
    """Raises `LeftoverError` for what the reader of traces passes over: logs, and what it cannot read."""
    for number, line in _lines(path, identities):
        if _count_stored(line, chosen):
            raise LeftoverError(NOT_OURS)
        if not is_read:
            batch = batch_in(line) if b"{" in line else None
            if batch is None:
                _check_text(number, line, chosen)
            elif chosen.count_in(batch) or any(map(chosen.subject.is_on, batch.spans)):
                raise LeftoverError(NOT_OURS)


def _count_stored(line: bytes, chosen: EraseList) -> int:
    held = stored_in(line)
    return chosen.count_in((held.spans(), held.scores())) if held else 0


def _check_text(number: int, line: bytes, chosen: EraseList) -> None:
    if chosen.is_mentioned_in(line):
        whom = f"the {chosen.subject.field} or one of its traces"
        raise LeftoverError(f"line {number} names {whom}, but cannot be read as traces")
    # A power cut can leave zeros at the end of a file.
    if _BINARY.search(line.rstrip(b"\0")):
        raise LeftoverError("not searched: it cannot be read whole as traces or as text")


def _lines(path: str, identities: Identities) -> Iterator[tuple[int, bytes]]:
    try:
        with open(path, "rb") as raw, unpacking():
            data = unpacked(decrypted(raw, path, identities))
            yield from enumerate(lines_of(data, limits.MAX_DOCUMENT_BYTES), 1)
    except FormatError as error:
        raise LeftoverError(f"not searched: {error}") from None
