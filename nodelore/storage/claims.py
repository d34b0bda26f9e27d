"""The store's folders that each run uses, so that `gc` can work beside it.

A run claims a folder before it looks into it, and `gc` reads the claims and removes files behind the same gate. So
either `gc` sees the claim, or the run sees that the folder has gone.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from nodelore.errors import StorageError


class Claims:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.added: set[str] = set()

    def add(self, folder: str) -> None:
        if folder not in self.added:
            with gate(self.path.parent), self.path.open("a", encoding="utf-8") as file:
                file.write(f"\n{folder}")  # a line that a full disk cut short spoils no other
            self.added.add(folder)

    def folders(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(self.path.read_text(encoding="utf-8", errors="replace").split())
        return set()


def gate(folder: Path) -> AbstractContextManager[None]:
    return locked(folder / "gate.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for a lock of this machine's, which the system frees when its process dies."""
    try:
        with FileLock(path):
            yield
    except OSError as error:
        raise StorageError(f"{path.parent} cannot be written: {error.strerror}. Free some space there.") from error
