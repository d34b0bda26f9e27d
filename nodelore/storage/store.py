"""The artifact store: each stage's files under the key of what made them.

Every file is written once, to a name that no other writer uses, and an artifact exists when its manifest does.
So correctness needs no lock or rename, and a writer that dies leaves nothing that counts.
"""

import hashlib
import io
import json
import mmap
import os
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import fsspec
import platformdirs
from fsspec.implementations.local import LocalFileSystem

from nodelore.errors import InputError, StorageError
from nodelore.storage.formats import Content, decode, digest, dump
from nodelore.storage.schemas import check_schema

FORMAT_VERSION = 1
MAPPED_ABOVE = 1 << 24  # bytes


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
    recipe: str = ""  # a hash of all in the key but the inputs
    caches: list[str] = field(default_factory=list)  # the folders of items that it drew on
    files: dict[str, Ref] = field(default_factory=dict)


class Store:
    def __init__(self, url: str | Path | None = None, claim: Callable[[str], None] = lambda _: None) -> None:
        """`claim` is told of each folder before it is used."""
        url = str(url or os.environ.get("NODELORE_STORE") or home() / "store")
        if "://" not in url and not Path(url).expanduser().is_absolute():
            raise InputError(f"NODELORE_STORE is {url}, which moves with the current folder. Give the whole path.")
        try:
            self.fs, root = fsspec.url_to_fs(url, use_listings_cache=False)  # others write there too
        except (ImportError, ValueError) as error:
            raise InputError(f"NODELORE_STORE: {error}. Give a folder, or an s3:// URL with the `ray` extra.") from None
        self.url, self.root, self.claim = self.fs.unstrip_protocol(root), f"{root}/v{FORMAT_VERSION}", claim
        self.intact: set[Ref] = set()  # the files that have been checked against their hashes

    def find(self, key: str, verify: bool = False) -> Artifact | None:
        """The artifact with this key, if a whole one exists. Without `verify`, only its files' sizes are checked."""
        self.claim(f"artifacts/{key}")
        for attempt in self.names(f"artifacts/{key}"):
            if (artifact := self.manifest(attempt)) and all(self.has(ref, verify) for ref in artifact.files.values()):
                return artifact
        return None

    def manifest(self, attempt: str) -> Artifact | None:
        """None, if it was not written to its end or has changed since."""
        with self._reporting(attempt), suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            sealed = json.loads(self.fs.cat_file(f"{self.root}/{attempt}/manifest.json"))
            manifest = sealed["artifact"]
            if sealed["digest"] == _seal(manifest):
                return Artifact(**manifest | {"files": {name: Ref(**ref) for name, ref in manifest["files"].items()}})
        return None

    def has(self, ref: Ref, verify: bool = False) -> bool:
        with self._reporting(ref.path), suppress(FileNotFoundError):
            if self.fs.size(f"{self.root}/{ref.path}") != ref.size:
                return False
            if verify and ref not in self.intact:
                with self.fs.open(f"{self.root}/{ref.path}", "rb") as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() != ref.digest:
                        return False
                self.intact.add(ref)
            return True
        return False

    def save(self, artifact: Artifact, files: Mapping[str, Any]) -> Artifact:
        """Write a stage's files, then its manifest. A `Ref` among the values is shared, not copied."""
        folder = f"artifacts/{artifact.key}/{uuid.uuid4().hex[:12]}"
        refs = {}
        try:
            for name, value in files.items():
                refs[name] = value if isinstance(value, Ref) else self._dump(f"{folder}/{name}", _checked(name, value))
            artifact = replace(artifact, files=refs)
            manifest = json.loads(json.dumps(asdict(artifact)))
            self._dump(f"{folder}/manifest.json", {"artifact": manifest, "digest": _seal(manifest)})
        except BaseException:
            self.remove(folder)
            raise
        return artifact

    def load(self, ref: Ref) -> Any:
        return decode(ref.path, self.content(ref))

    def content(self, ref: Ref) -> Content:
        """A file's bytes, mapped if it is large. A damaged file is removed, so that its stage is computed again."""
        if mapped := ref.size > MAPPED_ABOVE and isinstance(self.fs, LocalFileSystem) and self.has(ref, verify=True):
            with self._reporting(ref.path), Path(self.root, ref.path).open("rb") as file:
                content: Content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        else:
            content = self.read(ref.path)
        if not mapped and digest(content) != ref.digest:
            self.remove(ref.path)
            raise StorageError(f"{self.root}/{ref.path} was damaged and has been removed. Resume to compute it again.")
        return content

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


def _checked(name: str, value: Any) -> Any:
    """The value, whose columns are checked if it is a table or its parts."""
    if isinstance(value, Iterator):
        return (_checked(name, part) for part in value)
    if name.endswith(".parquet"):
        check_schema(name.removesuffix(".parquet"), value)
    return value


def _seal(manifest: dict[str, Any]) -> str:
    return digest(json.dumps(manifest).encode())
