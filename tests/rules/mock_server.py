"""A stand-in for Prometheus on loopback, which can be told to misbehave."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.rules.histories import reply

HISTORY = reply(({"__name__": "cpu"}, 20))


def success(data, **more):
    return json.dumps({"status": "success", "data": data, **more})


def failure(error):
    return json.dumps({"status": "error", "errorType": "execution", "error": error})


@dataclass
class Answer:
    """With a `pause`, the body comes a byte at a time."""

    body: str | bytes = HISTORY
    status: int = 200
    headers: dict = field(default_factory=dict)
    pause: float = 0


class Mock(ThreadingHTTPServer):
    """Each endpoint gives its `answers` in turn, and then keeps to the last."""

    def __init__(self, tls):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        self.answers = {
            "query": [Answer()],
            "status/buildinfo": [Answer(success({"version": "3.5.0"}))],
        }
        self.requests = []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        endpoint = urlsplit(self.path).path.partition("/api/v1/")[2]
        self.server.requests.append((endpoint, self.headers))
        waiting = self.server.answers.get(endpoint, [Answer("404 page not found", 404)])
        answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        self.send_response(answer.status)
        for pair in {"Content-Length": len(body), **answer.headers}.items():
            self.send_header(*pair)
        self.end_headers()
        with suppress(OSError):
            for part in [bytes([byte]) for byte in body] if answer.pause else [body]:
                threading.Event().wait(answer.pause)
                self.wfile.write(part)

    def log_message(self, *_):
        pass


@contextmanager
def serving(tls=None):
    with Mock(tls) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()
