"""A Prefect server over nodelore's own database, as a process that ends when its input closes.

It prints its port at once and "ready" when it serves, so that its client can do its own imports meanwhile.
On port 0 it is temporary: it has no UI or automations, and none of the services that fire or alter scheduled runs.
"""

import gc
import os
import socket
import sys
import threading
from typing import IO

from filelock import FileLock

from nodelore.pipelines.processes import parents_pipe


def main(asked: int) -> None:
    listener, level = socket.create_server(("127.0.0.1", asked)), "ERROR" if asked else "CRITICAL"
    print(port := listener.getsockname()[1], flush=True)
    threading.Thread(target=_end_with, args=[parents_pipe()], daemon=True).start()
    os.environ |= {
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://127.0.0.1:{port},http://localhost:{port}",
        "PREFECT_SERVER_UI_ENABLED": str(bool(asked)),
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": str(bool(asked)),
        "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": str(bool(asked)),
        "PREFECT_SERVER_LOGGING_LEVEL": level,
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": level,
    }
    gc.disable()  # start-up makes a great many objects, and none is garbage

    import uvicorn
    from prefect.server.api.server import create_app

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with FileLock(f"{os.environ['PREFECT_HOME']}/migration.lock"):  # two first starts would race
                await super().startup(sockets)
            gc.freeze()
            gc.enable()
            if self.started:
                print("ready", flush=True)

    Server(uvicorn.Config(create_app(ephemeral=not asked), log_level=level.lower(), lifespan="on")).run([listener])


def _end_with(pipe: IO[bytes]) -> None:
    pipe.read()
    os._exit(0)  # the clients have seen their records stored, and SQLite is safe against this


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except Exception as error:
        print(f"The Prefect server failed: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(1)  # after a failed start, the database's threads would keep the process alive
