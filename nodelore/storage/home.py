"""The folder that holds all of nodelore's state."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from nodelore.errors import StorageError


def home() -> Path:
    folder = os.environ.get("NODELORE_HOME") or platformdirs.user_data_dir("nodelore", appauthor=False)
    return Path(folder).expanduser().absolute()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the file's folder, for the user alone, and explain a failure in the block."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}. Check its space and permissions.") from error
