"""Describes an exception, with its message only where content is allowed."""

import concurrent.futures
import traceback
from collections.abc import Callable, Iterator
from itertools import islice

from samespan_core.base.guard import attribute, warn_once
from samespan_core.base.labels import label
from samespan_core.base.stacks import frames
from samespan_core.content import Encoder

MAX_CHAIN = 8
MAX_MESSAGE_BYTES = 4096


class Failure:
    """A child's failure. It recognises the exception without holding it, which would keep frames alive."""

    def __init__(self, error: BaseException, error_type: str, description: str | None) -> None:
        self.error_type, self.description = error_type, description
        self._id, self._class = id(error), type(error)
        path = _path(error)
        # An id is used again once its object is gone, so the exception's path must fit too.
        self._path = path[1:] or path
        self._never_raised = None if path else error
        # A task that is awaited twice drops the path. Plain arguments can be held, and are this error's own.
        args = attribute(error, "args")
        is_plain = type(args) is tuple and args and all(type(arg) in (str, int) for arg in args)
        self._args = args if is_plain else None

    def is_of(self, error: BaseException) -> bool:
        if id(error) != self._id or type(error) is not self._class:
            return False
        if self._args is not None and self._args is attribute(error, "args"):
            return True
        return not self._path or _path(error)[-len(self._path) :] == self._path


def _path(error: BaseException) -> list[tuple[int, int]]:
    return [(id(frame.f_code), line) for frame, line in traceback.walk_tb(error.__traceback__)]


def members(error: BaseException) -> Iterator[BaseException]:
    """The failures in an exception group, at any depth. Any other exception has none."""
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        if isinstance(member, BaseExceptionGroup):
            yield from members(member)
        elif not is_cancellation(member):
            yield member


def is_cancellation(error: BaseException) -> bool:
    """Also Ctrl-C, an exit and a closed generator: the operation did not fail, it was stopped."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(is_cancellation, error.exceptions))
    return not isinstance(error, Exception) or isinstance(error, concurrent.futures.CancelledError)


def layers(
    error: BaseException, unwrap: Callable[[BaseException], BaseException | None]
) -> list[BaseException]:
    """The error, and then what is inside each of the framework's wrappers."""
    found = [error]
    while len(found) < MAX_CHAIN and (inner := unwrap(found[-1])) is not None:
        found.append(inner)
    return found


def http_status(error: BaseException) -> str | None:
    """The status of the HTTP error behind a client's exception, wherever its SDK keeps it."""
    for link in chain(error, implicit=False):
        response = attribute(link, "response")
        # botocore's is the parsed reply.
        metadata = response.get("ResponseMetadata") if type(response) is dict else None
        if type(metadata) is dict and metadata.get("HTTPStatusCode") in range(400, 600):
            return str(metadata["HTTPStatusCode"])
        for holder, name in (
            (link, "status_code"),
            (link, "status"),
            (response, "status_code"),
            (link, "code"),
        ):
            # Where `code` is a property it is often a deprecated one, and reading it would warn.
            if name == "code" and isinstance(getattr(type(link), name, None), property):
                continue
            status = attribute(holder, name)
            if isinstance(status, int) and 400 <= status < 600:
                return str(int(status))
    return None


def summary(error: BaseException, encoder: Encoder | None) -> str:
    """The class, and with an encoder the redacted message."""
    text = message(error, encoder)
    return f"{class_name(error)}: {text}" if text else class_name(error)


def event_attributes(error: BaseException, encoder: Encoder | None, limit: int) -> dict[str, str]:
    stack = "\nThe above exception led to the following:\n\n".join(
        _traceback(link, encoder) for link in reversed(list(chain(error, implicit=True)))
    )
    for member in islice(members(error), MAX_CHAIN):
        stack += f"\nIn that group:\n\n{_traceback(member, encoder)}"
    ending = stack.encode(errors="replace")[-limit:].decode(errors="ignore")
    attributes = {"exception.type": class_name(error), "exception.stacktrace": ending}
    if text := message(error, encoder):
        attributes["exception.message"] = text
    return attributes


def _traceback(error: BaseException, encoder: Encoder | None) -> str:
    return f"Traceback (most recent call last):\n{frames(error)}{summary(error, encoder)}\n"


def class_name(error: BaseException) -> str:
    return label(type(error).__name__)


def message(error: BaseException, encoder: Encoder | None) -> str | None:
    if encoder is None:
        return None
    try:
        return label(encoder.text(str(error))[0], MAX_MESSAGE_BYTES)
    except Exception as failure:
        kinds = class_name(error), class_name(failure)
        warn_once(kinds, "The message of a %s was dropped: reading or redacting it raised %s.", *kinds)
        return None


def chain(error: BaseException, implicit: bool) -> Iterator[BaseException]:
    """The error and its causes. With `implicit`, also those during whose handling it was raised."""
    link: BaseException | None = error
    for _ in range(MAX_CHAIN):
        if link is None:
            return
        yield link
        if link.__cause__ is not None or not implicit or link.__suppress_context__:
            link = link.__cause__
        else:
            link = link.__context__
