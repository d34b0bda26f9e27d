"""The artifact store: each stage's files under the key of what made them.

Every file is written once, to a name that no other writer uses, and an artifact exists when its manifest does.
So correctness needs no lock or rename, and a writer that dies leaves nothing that counts.
"""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
import platformdirs
import polars as pl

from nodelore.errors import StorageError
from nodelore.storage.formats import decode, digest, encode
from nodelore.storage.schemas import check_schema

FORMAT_VERSION = 1


def home() -> Path:
    """The folder that holds all of nodelore's state."""
    return Path(os.environ.get("NODELORE_HOME") or platformdirs.user_data_dir("nodelore")).expanduser().absolute()


@dataclass(frozen=True)
class Ref:
    """A file in the store. Later stages' keys hash its digest, so equal content is equal input."""

    path: str
    digest: str
    size: int


@dataclass(frozen=True)
class Artifact:
    """A stage's manifest."""

    key: str
    stage: str
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    peak_mb: float = 0.0
    models: dict[str, str] = field(default_factory=dict)  # the revision of each pretrained model
    usage: dict[str, Any] = field(default_factory=dict)  # requests, tokens and cost
    files: dict[str, Ref] = field(default_factory=dict)


class Store:
    def __init__(self, url: str | Path | None = None) -> None:
        self.fs, root = fsspec.url_to_fs(str(url or home() / "store"))
        self.root = f"{root}/v{FORMAT_VERSION}"

    def find(self, key: str) -> Artifact | None:
        """The artifact with this key, if a whole one exists."""
        for attempt in self.names(f"artifacts/{key}"):
            with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # not written to its end
                manifest = json.loads(self.fs.cat_file(f"{self.root}/{attempt}/manifest.json"))
                files = {name: Ref(**ref) for name, ref in manifest["files"].items()}
                if all(self.fs.size(f"{self.root}/{ref.path}") == ref.size for ref in files.values()):
                    return Artifact(**manifest | {"files": files})
        return None

    def save(self, artifact: Artifact, files: Mapping[str, Any]) -> Artifact:
        """Write a stage's files, then its manifest. A `Ref` among the values is shared, not copied."""
        folder = f"artifacts/{artifact.key}/{uuid.uuid4().hex[:12]}"
        refs = {}
        try:
            for name, value in files.items():
                if isinstance(value, pl.DataFrame):
                    check_schema(name.removesuffix(".parquet"), value)
                refs[name] = value if isinstance(value, Ref) else self.write(f"{folder}/{name}", encode(name, value))
            artifact = replace(artifact, files=refs)
            self.write(f"{folder}/manifest.json", encode("manifest.json", asdict(artifact)))
        except BaseException:
            self.remove(folder)
            raise
        return artifact

    def load(self, ref: Ref) -> Any:
        return decode(ref.path, self.content(ref))

    def content(self, ref: Ref) -> bytes:
        """A file's bytes. A damaged file is removed, so that its stage is computed again."""
        content = self.read(ref.path)
        if digest(content) != ref.digest:
            self.remove(ref.path)
            raise StorageError(f"{self.root}/{ref.path} was damaged and has been removed. Resume to compute it again.")
        return content

    def read(self, path: str) -> bytes:
        with self._reporting(path):
            return self.fs.cat_file(f"{self.root}/{path}")

    def write(self, path: str, content: bytes) -> Ref:
        with self._reporting(path):
            self.fs.makedirs(f"{self.root}/{PurePosixPath(path).parent}", exist_ok=True)
            self.fs.pipe_file(f"{self.root}/{path}", content)
        return Ref(path, digest(content), len(content))

    def names(self, folder: str) -> list[str]:
        """The paths directly inside a folder, sorted."""
        with self._reporting(folder), suppress(FileNotFoundError):
            found = self.fs.ls(f"{self.root}/{folder}", detail=False)
            return sorted(f"{folder}/{PurePosixPath(path).name}" for path in found)
        return []

    def remove(self, path: str) -> None:
        with suppress(OSError):
            self.fs.rm(f"{self.root}/{path}", recursive=True)

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"The store cannot use {self.root}/{path}: {error.strerror or error}. "
                "Check its space and permissions, or set NODELORE_HOME to another folder."
            ) from error
