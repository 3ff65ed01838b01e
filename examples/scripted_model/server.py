"""A model server on loopback that plays scripts, so that real clients run with no key."""

import json
import re
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from .openai_chat import OpenAIChat
from .script import Answer, Reply, StreamBreak


@dataclass(frozen=True)
class Request:
    """A request that the server got. Header names are in lower case."""

    path: str
    model: str
    body: dict
    headers: dict[str, str]


class ScriptedServer:
    """An HTTP server that answers each model name from its own script. Give clients `server.url`.

    Reply n (from 1) of model `m` has the id `m-reply-n` and the model `m-0613`, and its k-th tool call has
    the id `m-call-n-k`. As with OpenAI itself, a Chat Completions stream has usage only on request.
    """

    protocols = (OpenAIChat(),)

    def __init__(self):
        self.requests: list[Request] = []
        self.answers: list[Answer] = []
        """What each request got, in the same order."""
        self.faults: list[str] = []
        """Errors inside the server, such as a request for a model with no script."""
        self._scripts, self._gates, self._lock = {}, [], threading.Lock()
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.port = self._http.server_port
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/v1"

    def script(self, model, *replies, by_turn=False):
        """Answer `model` with these replies (a string is a text reply) in order; the last one repeats.

        A reply can also be a function that makes a `Reply` from the request's body.

        With `by_turn`, a request that holds n assistant messages gets reply n + 1, so that any number of
        conversations can run through one script at once.
        """
        replies = [Reply(reply) if isinstance(reply, str) else reply for reply in replies]
        self._scripts[model] = _Script(replies, by_turn)
        fixed = [reply for reply in replies if not callable(reply)]
        self._gates += [gate for reply in fixed for gate in (reply.gate, reply.stream_gate) if gate]

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        for gate in self._gates:
            gate.open()
        self._http.shutdown()
        self._http.server_close()

    def _protocol_at(self, path):
        for protocol in self.protocols:
            if re.search(protocol.path, path):
                return protocol
        raise LookupError(f"no protocol is served at {path}")

    def _answer(self, protocol, request):
        with self._lock:
            self.requests.append(request)
            if request.model not in self._scripts and protocol.unscripted:
                self.script(request.model, protocol.unscripted)
            if request.model not in self._scripts:
                raise LookupError(f"no script for the model {request.model!r}")
            reply, number = self._scripts[request.model].next(protocol, request.body)
            self.answers.append(Answer(reply, request.model, number, request.body))
            return self.answers[-1]


class _Script:
    def __init__(self, replies, by_turn):
        self.replies, self.by_turn = replies, by_turn
        self.served, self.failed = 0, {}

    def next(self, protocol, body):
        place = protocol.turns(body) if self.by_turn else self.served
        reply = self.replies[min(place, len(self.replies) - 1)]
        if callable(reply):
            reply = reply(body)
        if self.failed.setdefault(place, 0) < reply.fail_first:
            self.failed[place] += 1
            return Reply(status=reply.fail_status, error=reply.error), place + 1
        self.served += 1
        return reply, place + 1


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        # A client that cancels hangs up, which is no fault.
        if not isinstance(sys.exception(), ConnectionError):
            self.owner.faults.append(repr(sys.exception()))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        length = int(self.headers["content-length"])
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionResetError
        path, body = urlsplit(self.path).path, json.loads(raw)
        protocol = self.server.owner._protocol_at(path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.owner._answer(protocol, Request(path, protocol.model(path, body), body, headers))
        reply = answer.reply
        if reply.gate:
            reply.gate.hold()
        time.sleep(reply.delay)
        if reply.status != 200:
            self._send_json(reply.status, protocol.error(reply.status, reply.error))
        elif protocol.streams(path, body):
            self._send_stream(protocol, answer)
        else:
            self._send_json(200, protocol.whole(answer), protocol.headers(answer))

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "connection": "close", "retry-after-ms": "1"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send_json(self, status, document, headers=()):
        payload = json.dumps(document).encode()
        self._send_head(
            status, {"content-type": "application/json", "content-length": len(payload), **dict(headers)}
        )
        self.wfile.write(payload)

    def _send_stream(self, protocol, answer):
        headers = {"content-type": protocol.stream_type, "transfer-encoding": "chunked"}
        self._send_head(200, headers | protocol.headers(answer))
        try:
            for event in protocol.events(answer):
                self._send_chunk(protocol.frame(event))
        except StreamBreak:
            if answer.reply.breaks == "hangs up":
                return
            self._send_chunk(protocol.frame(protocol.error(500, answer.reply.error)))
        self._send_chunk("")

    def _send_chunk(self, text):
        payload = text if isinstance(text, bytes) else text.encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(payload), payload))
