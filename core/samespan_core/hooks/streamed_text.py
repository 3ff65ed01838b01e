"""The text of a stream, kept only as far as it can be exported."""

from samespan_core.config import settings

_MARGIN = 8192


class StreamedText:
    """Joins pieces of text, and drops those that come well past the limit on content."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        # Twice the limit, so that a secret at the edge is still whole when it is redacted.
        self._room = 2 * settings.current().max_content_bytes + _MARGIN

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def __str__(self) -> str:
        return "".join(self._pieces)

    def add(self, piece: str) -> None:
        if self._room > 0:
            self._pieces.append(piece)
            self._room -= len(piece) or 1
