"""Carries a pause from a run's result to its `RunState`, and through the JSON of that."""

from typing import Any

from samespan_core.hooks import Observer
from samespan_core.hooks.saved_pauses import PAUSE_KEY


class StateMaker(Observer):
    """Gives a new state the pause of the result, or of the state, that it is made from."""

    def on_result(self, result: Any) -> None:
        self.call.pauses.keep(result, self.call.pauses.get(self.call.instance))


class StateLoader(Observer):
    """Gives a state the pause in the JSON that it was loaded from."""

    def on_result(self, result: Any) -> None:
        self.call.pauses.restore(result, self.call["state_json"].get(PAUSE_KEY))
