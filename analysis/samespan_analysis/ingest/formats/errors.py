"""What can be wrong with one JSON document. The file reader adds the file and the line."""

from samespan_analysis.base.limits import MAX_NESTING


class FormatError(Exception):
    pass


class NotTracesError(FormatError):
    def __init__(self) -> None:
        super().__init__("this is JSON, but not OTLP, Jaeger or Tempo trace data")


class NotJsonError(FormatError):
    def __init__(self, reason: str, position: int | None) -> None:
        super().__init__(f"not valid JSON: {reason}")
        self.position = position
        """The byte at fault, or `None` if the text ends too early."""


class TooDeepError(FormatError):
    def __init__(self) -> None:
        super().__init__(f"a value is nested more than {MAX_NESTING} levels deep, which is the limit")
