import hashlib
import http.server
import threading

import pytest


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.headers["Range"])
        if (content := server.files.get(self.path[1:])) is None:
            return self.send_error(404)
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        ranged = server.ranges and self.headers["Range"] and self.headers["If-Range"] in (None, tag)
        content = content[int(self.headers["Range"][6:-1]) :] if ranged else content
        self.send_response(206 if ranged else 200)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", tag)
        self.end_headers()
        return self.wfile.write(content[: server.cut_at])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A server on loopback for `files`, which can drop the connection after `cut_at` bytes."""
    monkeypatch.setenv("NODELORE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.cut_at, server.ranges = {}, [], None, True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
