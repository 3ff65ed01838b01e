"""Warnings from work that is done again and again."""

from collections.abc import Callable, Sequence


class NewWarnings:
    """Passes on the messages that the round before did not have, so a lasting fault is told once."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._before: set[str] = set()

    def tell(self, messages: Sequence[str]) -> None:
        """All the messages of one round."""
        for message in messages:
            if message not in self._before:
                self._warn(message)
        self._before = set(messages)
