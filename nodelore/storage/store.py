"""The artifact store: each stage's files under the key of what made them.

Every file is written once, to a name that no other writer uses, and an artifact exists when its manifest does.
So correctness needs no lock or rename, and a writer that dies leaves nothing that counts.
"""

import hashlib
import json
import mmap
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from fsspec.implementations.local import LocalFileSystem

from nodelore.errors import StorageError
from nodelore.storage.claims import own_marks
from nodelore.storage.formats import Content, decode, digest
from nodelore.storage.place import Place, Ref
from nodelore.storage.schemas import check_schema

MAPPED_ABOVE = 1 << 24  # bytes


@dataclass(frozen=True)
class Artifact:
    """A stage's manifest. A field with a default can be added: readers pass over those that they do not know."""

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


def given_graph(history: Mapping[str, Artifact]) -> Artifact:
    """Among a run's artifacts by stage, the user's graph: after any `--bfs` cut, and before links are held out."""
    return history.get("subgraph", history["ingest"])


class Store(Place):
    def __init__(self, url: str | Path | None = None, claim: Callable[[str], None] | None = None) -> None:
        """A run gives `claim`, which is told of each folder before it is used."""
        super().__init__(url)
        self.claim: Callable[[str], None] = cache(partial(self._mark, claim)) if claim else lambda _: None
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
                known = {name: value for name, value in manifest.items() if name in Artifact.__annotations__}
                known["files"] = {name: Ref(**ref) for name, ref in known["files"].items()}
                return Artifact(**known)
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

    def _mark(self, claim: Callable[[str], None], folder: str) -> None:
        claim(folder)
        self.write(f"{own_marks()}/{folder}", b"")


def _checked(name: str, value: Any) -> Any:
    """The value, whose columns are checked if it is a table or its parts."""
    if isinstance(value, Iterator):
        return (_checked(name, part) for part in value)
    if name.endswith(".parquet"):
        check_schema(name.removesuffix(".parquet"), value)
    return value


def _seal(manifest: dict[str, Any]) -> str:
    return digest(json.dumps(manifest).encode())
