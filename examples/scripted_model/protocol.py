"""The base class of a provider's wire format."""

import json


class Protocol:
    """A subclass gives `path` (a pattern), `whole(answer)` and, if it can stream, `events(answer)`."""

    stream_type = "text/event-stream"
    unscripted = None

    def model(self, path, body):
        return body["model"]

    def streams(self, path, body):
        return bool(body.get("stream"))

    def turns(self, body):
        return sum(message["role"] == "assistant" for message in body["messages"])

    def headers(self, answer):
        return {}

    def error(self, status, message):
        return {"error": {"message": message, "type": "scripted_error", "param": None, "code": None}}

    def frame(self, event):
        return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
