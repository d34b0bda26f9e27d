"""How other processes find this home's `serve`: its lock, its heartbeat, and its server's port and password."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nodelore.errors import InputError
from nodelore.pipelines.environment import prefect_home
from nodelore.storage.home import home, writing

STALE_SECONDS = 60


@contextmanager
def sole_serve() -> Iterator[None]:
    """Be the one `serve` of this home until the block or the process ends."""
    with ExitStack() as held:
        with writing(_path("lock")):
            try:
                held.enter_context(FileLock(_path("lock"), timeout=1))  # others take it for a moment, to look
            except Timeout:
                where = f" at http://127.0.0.1:{port}" if (port := served_port()) else ""
                raise InputError(
                    f"`nodelore serve` is already running{where} for {home()}. Stop it, or set another NODELORE_HOME."
                ) from None
            for name in ("port", "heartbeat"):
                _path(name).unlink(missing_ok=True)
        yield


def publish_port(port: int) -> None:
    with writing(_path("port")):
        _path("port").write_text(str(port))


def served_port() -> int | None:
    """The port of `serve`'s own server, if that is up."""
    with suppress(OSError, ValueError):
        port = int(_path("port").read_text())
        return port if _is_alive() else None
    return None


def beat() -> None:
    with writing(_path("heartbeat")):
        _path("heartbeat").touch()


def is_healthy() -> bool:
    """Whether `serve` is running, and has lately asked its server for work."""
    with suppress(OSError):
        return time.time() - _path("heartbeat").stat().st_mtime < STALE_SECONDS and _is_alive()
    return False


def password_file() -> Path:
    return prefect_home() / "password"


def password() -> str:
    """Made once, and kept in a file that only the user can read."""
    with writing(path := password_file()):
        path.touch(0o600)
        if os.name == "posix" and path.stat().st_mode & 0o077:
            path.chmod(0o600)
        if not path.read_text(encoding="utf-8").strip():
            path.write_text(f"{new_password()}\n", encoding="utf-8")
        return path.read_text(encoding="utf-8").strip()


def new_password() -> str:
    """As Prefect takes it: a user's name, a colon and a secret."""
    return f"nodelore:{secrets.token_urlsafe(24)}"


def _is_alive() -> bool:
    try:
        with FileLock(_path("lock"), blocking=False):
            return False
    except Timeout:
        return True


def _path(name: str) -> Path:
    return home() / "serve" / name
