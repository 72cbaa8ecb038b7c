"""A loopback HTTP server for the fakes."""

import json
import sys
import threading
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes
    notes: dict = field(default_factory=dict, compare=False, repr=False)  # what a fake has worked out about it

    @property
    def path(self):
        return self.target.partition("?")[0]

    @cached_property
    def json(self):
        return json.loads(self.body)

    def forget(self):
        """A long conversation's requests would otherwise all be kept in their parsed form."""
        self.notes.clear()
        vars(self).pop("json", None)


@dataclass
class Response:
    body: object = b""  # bytes, text, or a value to send as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False  # promise the whole body, send half, and hang up
    keep_alive: bytes = b""  # after the body, send this again and again until either side leaves


@dataclass
class Webhook:
    path: str
    headers: dict
    body: str


class Server:
    """`answer` returns a `Response`, or None to hang up without one."""

    def __init__(self, answer=None):
        self.requests = []
        self.answer = answer or self.answer
        self._closed = threading.Event()
        server = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def serve(self):
                request = Request(self.command, self.path, self.headers, self.read_body())
                if len(request.body) < int(self.headers.get("content-length", 0)):
                    return
                server.requests.append(request)
                if response := server.answer(request):
                    self.write(response)
                request.forget()

            def read_body(self):
                if "chunked" not in self.headers.get("transfer-encoding", ""):
                    return self.rfile.read(int(self.headers.get("content-length", 0)))
                body = b""
                while size := int(self.rfile.readline(), 16):
                    body += self.rfile.read(size + 2)[:-2]
                self.rfile.readline()
                return body

            def write(self, response):
                body, headers = response.body, response.headers
                if not isinstance(body, bytes | str):
                    body, headers = json.dumps(body), {"content-type": "application/json", **headers}
                body = body.encode() if isinstance(body, str) else body
                self.send_response(response.status)
                length = {} if response.keep_alive else {"content-length": len(body)}
                for name, value in {**headers, **length}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if response.cut else body)
                while response.keep_alive and not server._closed.wait(0.05):
                    self.wfile.write(response.keep_alive)

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

            def log_message(self, *_):
                pass

        class Patient(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, *arguments):
                if not isinstance(sys.exception(), ConnectionError):  # A client that is killed is no fault of ours.
                    super().handle_error(*arguments)

        self._http = Patient(("127.0.0.1", 0), Handler)
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()
