"""The folder or bucket that holds the store, through fsspec. Paths start from its root, and use `/` on every system."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import fsspec

from nodelore.errors import InputError, StorageError
from nodelore.storage.formats import dump
from nodelore.storage.home import home

FORMAT_VERSION = 1  # each has a root of its own, so no nodelore reads or removes another version's files


@dataclass(frozen=True)
class Ref:
    """A file in the store. Later stages' keys hash its digest, so equal content is equal input."""

    path: str
    digest: str
    size: int


class Place:
    def __init__(self, url: str | Path | None = None) -> None:
        url = str(url or os.environ.get("NODELORE_STORE") or home() / "store")
        if "://" not in url and not Path(url).expanduser().is_absolute():
            raise InputError(f"NODELORE_STORE is {url}, which moves with the current folder. Give the whole path.")
        try:
            self.fs, root = fsspec.url_to_fs(url, use_listings_cache=False)  # others write there too
        except (ImportError, ValueError) as error:
            raise InputError(f"NODELORE_STORE: {error}. Give a folder, or an s3:// URL with the `ray` extra.") from None
        self.url, self.root = self.fs.unstrip_protocol(root), f"{root}/v{FORMAT_VERSION}"

    def read(self, path: str) -> bytes:
        with self._reporting(path):
            return self.fs.cat_file(f"{self.root}/{path}")

    def write(self, path: str, content: bytes) -> Ref:
        with self._creating(path) as file:
            file.write(content)
        return file.ref(path)

    def names(self, folder: str) -> list[str]:
        """The paths directly inside a folder, sorted."""
        with self._reporting(folder), suppress(FileNotFoundError):
            found = self.fs.ls(f"{self.root}/{folder}", detail=False)
            return sorted(f"{folder}/{PurePosixPath(path).name}" for path in found)
        return []

    def sizes(self) -> dict[str, int]:
        """Every file's size, by its path."""
        with self._reporting(""):
            found = self.fs.find(self.root, detail=True)
        return {path.removeprefix(f"{self.root}/"): about["size"] for path, about in found.items()}

    def remove(self, path: str) -> None:
        with suppress(OSError):
            self.fs.rm(f"{self.root}/{path}", recursive=True)

    def _dump(self, path: str, value: Any) -> Ref:
        with self._creating(path) as file:
            dump(path, value, cast(IO[bytes], file))
        return file.ref(path)

    @contextmanager
    def _creating(self, path: str) -> Iterator["_Hashing"]:
        with self._reporting(path):
            self.fs.makedirs(f"{self.root}/{PurePosixPath(path).parent}", exist_ok=True)
            with self.fs.open(f"{self.root}/{path}", "wb") as file:
                hashing = _Hashing(file)
                try:
                    yield hashing
                except Exception as error:
                    raise (hashing.failure or error) from None  # Parquet's writers wrap it in their own

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not isinstance(error, OSError) and not type(error).__module__.startswith("botocore"):
                raise
            raise StorageError(
                f"The store cannot use {self.root}/{path}: {getattr(error, 'strerror', None) or error}. "
                "Check its space and permissions, or set NODELORE_STORE to another place."
            ) from error


class _Hashing(io.RawIOBase):
    """A file that hashes what is written to it."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.hash, self.size = file, hashlib.sha256(), 0
        self.failure: OSError | None = None

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        try:
            self.file.write(content)
        except OSError as error:
            self.failure = error
            raise
        self.hash.update(content)
        self.size += len(content)
        return len(content)

    def ref(self, path: str) -> Ref:
        return Ref(path, self.hash.hexdigest(), self.size)
