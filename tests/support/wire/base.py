"""What several protocols have in common."""

from examples.scripted_model.protocol import Protocol
from examples.scripted_model.script import Reply, Usage


class NamedEvents(Protocol):
    """Server-sent events that repeat their `type` as the event's name."""

    def frame(self, event):
        return f"event: {event.get('type', 'error')}\n{super().frame(event)}"


class Embeddings(Protocol):
    unscripted = Reply(usage=Usage(input=8, output=0))

    def streams(self, path, body):
        return False

    def vectors(self, inputs, dimensions=None):
        """The same vector for every input, so that every stored text matches every query."""
        count = 1 if isinstance(inputs, str) else len(inputs)
        return [[0.5] * (dimensions or 4)] * count
