"""Caches of costly results for single items (a reply, a vector, an AMI score), so one changed text costs one item."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence

import polars as pl

from nodelore.progress import track
from nodelore.storage.formats import decode, digest, encode
from nodelore.storage.store import Store


def item_key(*texts: str) -> bytes:
    """A key for an item that these texts define."""
    return hashlib.blake2b(b"\xff".join(text.encode() for text in texts), digest_size=16).digest()


class ItemCache:
    """Bytes by key, in immutable Parquet shards. `namespace` hashes everything that all the items share."""

    def __init__(self, store: Store, kind: str, namespace: str) -> None:
        self.store, self.folder = store, f"items/{kind}/{namespace}"

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are stored."""
        wanted = pl.Series(list(keys), dtype=pl.Binary).implode()
        found: dict[bytes, bytes] = {}
        for path in self.store.names(self.folder):
            content = self.store.read(path)
            if path.endswith(f"-{digest(content)[:16]}.parquet"):  # otherwise cut short or damaged
                found.update(decode(path, content).filter(pl.col("key").is_in(wanted)).iter_rows())
        return found

    def put(self, items: Mapping[bytes, bytes]) -> None:
        """Store one shard."""
        table = pl.DataFrame([list(items), list(items.values())], {"key": pl.Binary, "value": pl.Binary}, orient="col")
        content = encode(".parquet", table)
        self.store.write(f"{self.folder}/{uuid.uuid4().hex[:12]}-{digest(content)[:16]}.parquet", content)

    def fill(
        self, keys: Sequence[bytes], compute: Callable[[list[int]], Iterable[bytes]], shard_size: int, description: str
    ) -> list[bytes]:
        """Every key's value, computing the missing ones shard by shard. `compute` is given positions in `keys`.

        Shards are cut before stored keys are left out, so a resumed run forms the batches of an undisturbed one.
        """
        found = self.get(keys)
        distinct = list({key: position for position, key in enumerate(keys)}.values())
        with track(description, len(distinct) - len(found)) as advance:
            for start in range(0, len(distinct), shard_size):
                if missing := [at for at in distinct[start : start + shard_size] if keys[at] not in found]:
                    shard = dict(zip((keys[at] for at in missing), compute(missing), strict=True))
                    self.put(shard)
                    found.update(shard)
                    advance(len(missing))
        return [found[key] for key in keys]
