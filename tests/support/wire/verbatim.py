"""A reply that is written out in a test, as one provider really sends it."""

from .base import NamedEvents


class Verbatim(NamedEvents):
    """Answers any path with this document, or, given a list, with a stream of these events."""

    path = ""

    def __init__(self, reply):
        self.reply = reply

    def streams(self, path, body):
        return isinstance(self.reply, list)

    def whole(self, answer):
        return self.reply

    def events(self, answer):
        return self.reply

    def frame(self, event):
        return super().frame(event) if "type" in event else super(NamedEvents, self).frame(event)
