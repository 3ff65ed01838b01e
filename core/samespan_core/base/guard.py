"""Keeps samespan's own failures away from the host program, and says each of them once."""

import logging

from samespan_core.base.stacks import frames

logger = logging.getLogger("samespan")

_MOST_REMEMBERED = 1000
_said: set[object] = set()


def warn_once(key: object, message: str, *args: object) -> None:
    """Log a warning, unless one with this key was logged before."""
    if _is_new(key):
        logger.warning(message, *args)


def report(error: Exception) -> None:
    """Log a failure of our own, once for each place. Its message may quote users' text, so it is left out."""
    stack = frames(error)
    if _is_new((type(error), stack)):
        logger.error(
            "Internal error (%s). Telemetry may be incomplete; the program is not affected.\n%s",
            type(error).__name__,
            stack,
        )


def forget() -> None:
    _said.clear()


def _is_new(key: object) -> bool:
    if key in _said or len(_said) >= _MOST_REMEMBERED:
        return False
    _said.add(key)
    return True
