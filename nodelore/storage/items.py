"""Caches of costly results for single items (a reply, a vector, an AMI score), so one changed text costs one item."""

import hashlib
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from nodelore.errors import StorageError
from nodelore.progress import track
from nodelore.storage.formats import decode, digest, encode
from nodelore.storage.store import Store

Spread = Callable[
    [Callable[[Any], Any], Iterable[Any]], Iterable[Any]
]  # like `map`, perhaps on other cores or machines

INDEX, STUB = ".index", 8  # a shard's index holds this many bytes of each of its keys


def item_key(*texts: str) -> bytes:
    """A key for an item that these texts define."""
    return hashlib.blake2b(b"\xff".join(text.encode() for text in texts), digest_size=16).digest()


def sealed(stem: str, content: bytes, ending: str) -> str:
    """A file name that holds the content's hash, for a file that no manifest lists."""
    return f"{stem}-{digest(content)[:16]}{ending}"


def is_whole(path: str, content: bytes) -> bool:
    return f"-{digest(content)[:16]}." in path


class ItemCache:
    """Bytes by key, in immutable Parquet shards. `namespace` hashes everything that all the items share."""

    def __init__(self, store: Store, kind: str, namespace: str) -> None:
        self.store, self.folder = store, f"items/{kind}/{namespace}"
        store.claim(self.folder)

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are stored. A shard whose index lists none of them is not read."""
        wanted = set(keys)
        stubs, useless = set(map(_stub, wanted)), set()
        for path in self.store.names(self.folder):
            index = self._whole(path) if path.endswith(INDEX) else None
            if index and stubs.isdisjoint(index[at : at + STUB] for at in range(0, len(index), STUB)):
                useless.add(path.rpartition("-")[0])
        return {key: value for key, value in self.scan(useless) if key in wanted}

    def scan(self, without: Iterable[str] = ()) -> Iterator[tuple[bytes, bytes]]:
        """Every item, with one shard in memory at a time. An item may come more than once."""
        seen = set(without)
        while paths := [path for path in self.store.names(self.folder) if path not in seen]:
            seen.update(paths)
            for path in paths:
                if path.endswith(".parquet") and (content := self._whole(path)):
                    yield from decode(path, content).iter_rows()

    def put(self, items: Mapping[bytes, bytes]) -> str:
        """Store one shard, and give its path."""
        table = pl.DataFrame([list(items), list(items.values())], {"key": pl.Binary, "value": pl.Binary}, orient="col")
        content = encode(".parquet", table)
        return self.store.write(sealed(f"{self.folder}/{uuid.uuid4().hex[:12]}", content, ".parquet"), content).path

    def fill(
        self,
        keys: Sequence[bytes],
        items: Sequence[Any],
        compute: Callable[[list[Any]], Iterable[bytes]],
        shard_size: int,
        description: str,
        spread: Spread = map,
    ) -> list[bytes]:
        """Every key's value. `compute` is given the `items` of the missing ones, shard by shard.

        Shards are cut before stored keys are left out, so a resumed run forms the batches of an undisturbed one.
        """
        found = self.get(keys)
        distinct = list({key: position for position, key in enumerate(keys)}.values())
        cuts = (distinct[start : start + shard_size] for start in range(0, len(distinct), shard_size))
        shards = [missing for cut in cuts if (missing := [at for at in cut if keys[at] not in found])]
        results = spread(compute, ([items[at] for at in shard] for shard in shards))
        with track(description, len(distinct) - len(found)) as advance:
            for shard, values in zip(shards, results, strict=True):
                computed = dict(zip((keys[at] for at in shard), values, strict=True))
                path, index = self.put(computed), b"".join(map(_stub, computed))
                self.store.write(sealed(path, index, INDEX), index)
                found.update(computed)
                advance(len(shard))
        return [found[key] for key in keys]

    def _whole(self, path: str) -> bytes | None:
        try:
            content = self.store.read(path)
        except StorageError as error:
            if isinstance(error.__cause__, FileNotFoundError):
                return None  # another run's journal merged it into a shard that the next listing has
            raise
        return content if is_whole(path, content) else None


class Journal:
    """Stores items that are too dear to lose as they arrive, and merges their small shards as they pile up."""

    def __init__(self, cache: ItemCache, shard_size: int = 512) -> None:
        self.cache, self.shard_size = cache, shard_size
        self.waiting: deque[tuple[bytes, bytes]] = deque()
        self.loose: dict[bytes, bytes] = {}
        self.paths: list[str] = []
        self.lock = threading.Lock()

    def add(self, key: bytes, value: bytes) -> None:
        """Queue an item. It is stored once a later `flush` returns, from whichever thread."""
        self.waiting.append((key, value))

    def flush(self, last: bool = False) -> None:
        with self.lock:
            if items := dict(self.waiting.popleft() for _ in range(len(self.waiting))):
                self.paths.append(self.cache.put(items))
                self.loose |= items
            if last or len(self.loose) >= self.shard_size:
                if len(self.paths) > 1:
                    self.cache.put(self.loose)
                    for path in self.paths:
                        self.cache.store.remove(path)
                self.loose, self.paths = {}, []


def _stub(key: bytes) -> bytes:
    return key[:STUB].ljust(STUB)
