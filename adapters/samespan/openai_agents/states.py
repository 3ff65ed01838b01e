"""Carries a pause from a run's result to its `RunState`, and through the JSON of that."""

from typing import Any

from samespan_core.hooks import Observer

# The SDK passes over keys that it does not know, so such a state also loads without samespan.
_KEY = "samespan_pause"


class StateMaker(Observer):
    """Gives a new state the pause of the result, or of the state, that it is made from."""

    def on_result(self, result: Any) -> None:
        self.call.pauses.keep(result, self.call.pauses.get(self.call.instance))


class StateSaver(Observer):
    """Adds the pause to the JSON that a state has just made."""

    def on_result(self, result: Any) -> None:
        if pause := self.call.pauses.dump(self.call.instance):
            result[_KEY] = pause


class StateLoader(Observer):
    """Gives a state the pause in the JSON that it was loaded from."""

    def on_result(self, result: Any) -> None:
        self.call.pauses.restore(result, self.call["state_json"].get(_KEY))
