"""An OpenAI-compatible server on loopback, whose every answer a test can script."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DROP = object()  # close the connection without a word


@dataclass
class Request:
    number: int
    path: str
    headers: dict
    body: dict
    time: float

    @property
    def prompt(self):
        return self.body["messages"][0]["content"]


def completion(content='{"term": "A meaning"}', finish="stop", usage=(100, 20)):
    body = {"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": finish}]}
    return 200, body | ({"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {}), {}


def error(status, message="No.", code=None, headers=None):
    return status, {"error": {"message": message, "code": code}}, headers or {}


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer = lambda request: completion()
        self.requests, self.flying, self.lock = [], 0, threading.Lock()
        self.closing = threading.Event()  # what an answer that never comes waits for

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            request = Request(len(server.requests), self.path, headers, body, time.monotonic())
            server.requests.append(request)
            server.flying += 1
        answer = server.answer(request)
        with server.lock:
            server.flying -= 1
        if answer is DROP:
            self.close_connection = True
            return
        status, body, headers = answer
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
