"""The exceptions in which AutoGen wraps or quotes others."""

from samespan.autogen.classes import is_a
from samespan_core.hooks import Reader
from samespan_core.hooks.readers import Kind


def unwrap(error: BaseException) -> BaseException | None:
    """The exception of a UserProxyAgent's input function."""
    return error.__cause__ if _is_runtime_error(error, "Failed to get user input: ") else None


def is_from_team(error: BaseException | None) -> bool:
    """Whether this is the new exception in which a team only quotes its member's."""
    return _is_runtime_error(error, "\nTraceback:\n")


def _is_runtime_error(error: BaseException | None, words: str) -> bool:
    return type(error) is RuntimeError and any(type(text) is str and words in text for text in error.args)


def classify(error: BaseException) -> tuple[BaseException, str | None]:
    """The exception to record, and an error type for a `ToolException`, which passes for a cancellation."""
    if not is_a(error, "ToolException"):
        return error, None
    if is_a(error, "ToolNotFoundException"):
        return error, "tool_not_found"
    if is_a(error, "InvalidToolArgumentsException"):
        return error, "invalid_arguments"
    return (error, type(error).__name__) if error.__cause__ is None else (error.__cause__, None)


class AutoGenReader(Reader[Kind]):
    """A reader that knows these exceptions."""

    # A program's override may be a plain function that returns the coroutine or the stream.
    follows_result = True

    def on_error(self, error: BaseException) -> None:
        error, self.operation.error_type = classify(error)
        self.operation.fail(error, because_of_child=is_from_team(error))
