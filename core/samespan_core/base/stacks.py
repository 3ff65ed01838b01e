"""Reads stacks, but no source lines, which can hold literal text and take a file read to find."""

import sys
import traceback
from collections import deque

MAX_FRAMES = 100


def frames(error: BaseException) -> str:
    """The innermost frames of an exception, in Python's own layout."""
    innermost = deque(traceback.walk_tb(error.__traceback__), maxlen=MAX_FRAMES)
    return "".join(
        f'  File "{frame.f_code.co_filename}", line {line}, in {frame.f_code.co_name}\n'
        for frame, line in innermost
    )


def is_called_from(package: str) -> bool:
    """Whether code of this package is on the current thread's stack."""
    stack = traceback.walk_stack(sys._getframe())
    return any(str(frame.f_globals.get("__name__")).startswith(package) for frame, _ in stack)
