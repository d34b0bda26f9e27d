"""A temporary Prefect server over nodelore's own database, as a process that ends when its input closes.

It prints its port at once and "ready" when it serves, so that its client can do its own imports meanwhile.
"""

import gc
import os
import socket
import sys
import threading

from filelock import FileLock


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    threading.Thread(target=_end_with_input, daemon=True).start()
    gc.disable()  # start-up makes a great many objects, and none is garbage

    import uvicorn
    from prefect.server.api.server import create_app

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with FileLock(f"{os.environ['PREFECT_HOME']}/migration.lock"):  # two first starts would race
                await super().startup(sockets)
            gc.freeze()
            gc.enable()
            print("ready", flush=True)

    Server(uvicorn.Config(create_app(ephemeral=True), log_level="error", lifespan="on")).run([listener])


def _end_with_input() -> None:
    sys.stdin.buffer.read()
    os._exit(0)  # the client has seen its records stored, and SQLite is safe against this


if __name__ == "__main__":
    main()
