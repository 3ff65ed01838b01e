"""What can be wrong with one piece of a file. The file reader adds the file and the line.

The cache keeps these messages, so they quote no content.
"""

from samespan_analysis.base import limits


class FormatError(Exception):
    line = 1
    """The line at fault, counted within the piece."""
    cut_short = False
    """Whether the piece may be the start of a valid one."""


class NotTracesError(FormatError):
    """Data of another kind, with nothing wrong in it."""

    def __init__(self, message: str = "this is JSON, but in no trace format that samespan reads") -> None:
        super().__init__(message)


class NotJsonError(FormatError):
    def __init__(self, reason: str, line: int, *, cut_short: bool) -> None:
        super().__init__(f"not valid JSON: {reason}")
        self.line, self.cut_short = line, cut_short


class CutShortError(FormatError):
    cut_short = True

    def __init__(self, message: str = "it ends too early") -> None:
        super().__init__(message)


class TooDeepError(FormatError):
    def __init__(self) -> None:
        super().__init__(f"a value is nested more than {limits.MAX_NESTING} levels deep, which is the limit")


class TooLargeError(FormatError):
    def __init__(self) -> None:
        super().__init__(
            f"it is larger than the limit of {limits.MAX_DOCUMENT_BYTES // 2**20} MiB;"
            " split it, or write JSON Lines with fewer spans on each line"
        )


def bounded(data: bytes) -> bytes:
    if len(data) > limits.MAX_DOCUMENT_BYTES:
        raise TooLargeError
    return data
