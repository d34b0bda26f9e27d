"""A clear message for a file under NODELORE_HOME that cannot be written."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nodelore.errors import StorageError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the file's folder, for the user alone, and explain a failure in the block."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}. Check its space and permissions.") from error
