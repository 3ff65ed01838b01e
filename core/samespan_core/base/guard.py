"""The error guard: keeps samespan's own failures away from the host program, and logs each of them once."""

import logging
import traceback
from typing import Any

from samespan_core.base.stacks import frames

logger = logging.getLogger("samespan")

MAX_MESSAGES = 1000
_logged: set[object] = set()


def warn_once(key: object, message: str, *args: object) -> None:
    """Log a warning, unless one with this key was logged before."""
    _log_once(key, logging.WARNING, message, *args)


def warn_moved(name: str) -> None:
    """Warn once that something which an adapter relies on is missing from the framework."""
    warn_once(name, "%s is not in this version, so what it shows is missing from traces.", name)


def report(error: Exception) -> None:
    """Log a failure of our own, once for each place. Its message may quote users' text, so it is left out."""
    if missing := _missing_attribute(error):
        return warn_moved(f"The attribute {missing}")
    kind, stack = type(error).__name__, frames(error)
    message = "Internal error (%s). Telemetry may be incomplete; the program is not affected.\n%s"
    return _log_once((kind, stack), logging.ERROR, message, kind, stack)


def attribute(owner: object, name: str) -> Any:
    """An attribute that the program's object may lack, or have as a property that raises."""
    try:
        return getattr(owner, name, None)
    except Exception:
        return None


def forget() -> None:
    _logged.clear()


def _missing_attribute(error: Exception) -> str | None:
    """`Class.name`, where code asked another package's object for an attribute that it spells out."""
    if type(error) is not AttributeError or error.__traceback__ is None:
        return None
    owner = error.obj if issubclass(type(error.obj), type) else type(error.obj)
    if str(owner.__module__).startswith(("builtins", "samespan")):
        return None
    # A name that stands in the code is no user's text.
    if any(error.name in frame.f_code.co_names for frame, _ in traceback.walk_tb(error.__traceback__)):
        return f"{owner.__qualname__}.{error.name}"  # type: ignore[attr-defined]
    return None


def _log_once(key: object, level: int, message: str, *args: object) -> None:
    if key not in _logged and len(_logged) < MAX_MESSAGES:
        _logged.add(key)
        try:  # noqa: SIM105
            logger.log(level, message, *args)
        except Exception:
            # The program's own log filters and handlers run here.
            pass
