"""The store's folders that each run uses, so that `gc` can work beside it.

A run claims a folder before it looks into it, and `gc` reads the claims and removes files behind the same gate. So
either `gc` sees the claim, or the run sees that the folder has gone. Other homes that share the store cannot read
these claims, so each folder that a home uses also gets a mark in the store: an empty file.
"""

import socket
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from nodelore.storage.home import home, writing

MARKS = "homes"


class Claims:
    def __init__(self, path: Path) -> None:
        self.path = path

    def add(self, folder: str) -> None:
        with gate(), self.path.open("a", encoding="utf-8") as file:
            file.write(f"\n{folder}")  # a line that a full disk cut short spoils no other

    def folders(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(self.path.read_text(encoding="utf-8", errors="replace").split())
        return set()


def claims_folder() -> Path:
    return home() / "claims"


def own_marks() -> str:
    """The store's folder of this home's marks. Its name is drawn once, so that it lasts if the home moves."""
    path = claims_folder() / "home"
    with gate():
        if not (path.exists() and path.read_bytes()):
            path.write_text(f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}", encoding="utf-8")
        return f"{MARKS}/{path.read_text(encoding='utf-8')}"


def gate() -> AbstractContextManager[None]:
    return locked(claims_folder() / "gate.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for a lock of this machine's, which the system frees when its process dies."""
    with writing(path), FileLock(path):
        yield
