"""`Usage`: the token and call counts of one `usage()` block."""

import threading
from collections.abc import Callable

from samespan_core.base.guard import warn_once
from samespan_core.base.stacks import frames


class Usage:
    """What the calls in a `usage()` block have used so far. A call counts when it ends."""

    __slots__ = (
        "__weakref__",
        "_lock",
        "_on_update",
        "input_tokens",
        "model_calls",
        "output_tokens",
        "tool_calls",
    )

    def __init__(self, on_update: Callable[["Usage"], object] | None = None) -> None:
        self.input_tokens = self.output_tokens = self.model_calls = self.tool_calls = 0
        self._on_update = on_update
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return (
            f"Usage(input_tokens={self.input_tokens}, output_tokens={self.output_tokens}, "
            f"model_calls={self.model_calls}, tool_calls={self.tool_calls})"
        )

    def __reduce__(self) -> tuple[object, ...]:
        """A copy has the counts of this moment, and no lock or callback to trip over."""
        return Usage, (), (None, {name: getattr(self, name) for name in Usage.__slots__ if name[0] != "_"})

    def _add(self, input_tokens: int, output_tokens: int, model_calls: int, tool_calls: int) -> None:
        with self._lock:
            self.input_tokens += input_tokens
            self.output_tokens += output_tokens
            self.model_calls += model_calls
            self.tool_calls += tool_calls
        if self._on_update is not None:
            try:
                self._on_update(self)
            except Exception as error:
                kind, stack = type(error).__name__, frames(error)
                warn_once(stack, "The on_update function of usage() raised %s; ignored.\n%s", kind, stack)
