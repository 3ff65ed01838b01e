"""Writes a pause into the state that a framework saves, so that another process can link to it."""

from typing import Any

from samespan_core.hooks.readers import Observer

PAUSE_KEY = "samespan_pause"
"""The frameworks pass over a key that they do not know, so such a state also loads without samespan."""


class PauseSaver(Observer):
    """Adds an object's pause to the dict that its hooked method has just made of it."""

    def key(self) -> object:
        """What the pause is kept under."""
        return self.call.instance

    def on_result(self, result: Any) -> None:
        if type(result) is dict and (pause := self.call.pauses.dump(self.key())):
            result[PAUSE_KEY] = pause
