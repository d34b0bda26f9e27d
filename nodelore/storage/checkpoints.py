"""What an unfinished stage keeps of its work. It is never an artifact, and goes once the stage's artifact exists."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from nodelore.storage.formats import Arrays, decode, encode
from nodelore.storage.items import Spread, is_whole, sealed
from nodelore.storage.store import Store

QUICK_SECONDS = 10.0  # a stage that has taken less keeps no shards


class StoredCheckpoints:
    """A stage may run several training loops and sharded passes, one after another, so each has a numbered folder."""

    def __init__(self, store: Store, key: str) -> None:
        self.store, self.root, self.loop, self.passes = store, f"checkpoints/{key}", 0, 0
        self.started = time.monotonic()

    def load(self) -> Arrays | None:
        """Begin the next loop, and give its newest whole checkpoint."""
        self.loop += 1
        for path in reversed(self.store.names(f"{self.root}/{self.loop}")):
            if is_whole(path, content := self.store.read(path)):
                return decode(path, content)
        return None

    def save(self, state: Arrays) -> None:
        older = self.store.names(f"{self.root}/{self.loop}")
        newest = self._write(f"{self.root}/{self.loop}/{int(state['step']):09}", state)
        for path in older:
            if path != newest:
                self.store.remove(path)

    def shards(self, compute: Callable[[Any], Arrays], shards: Sequence[Any], spread: Spread = map) -> Iterator[Arrays]:
        """`compute(shard)` for each shard in turn. Those that an earlier attempt finished are read back."""
        self.passes += 1
        folder = f"{self.root}/shards{self.passes}"
        whole = (path for path in self.store.names(folder) if is_whole(path, self.store.read(path)))
        kept = {int(path.removeprefix(f"{folder}/").partition("-")[0]): path for path in whole}
        computed = iter(spread(compute, (shard for number, shard in enumerate(shards) if number not in kept)))

        def result(number: int) -> Arrays:
            if number in kept:
                return decode(kept[number], self.store.read(kept[number]))
            arrays = next(computed)
            if time.monotonic() - self.started >= QUICK_SECONDS:
                self._write(f"{folder}/{number}", arrays)
            return arrays

        return map(result, range(len(shards)))

    def clear(self) -> None:
        self.store.remove(self.root)

    def _write(self, stem: str, arrays: Arrays) -> str:
        content = encode(".safetensors", arrays)
        return self.store.write(sealed(stem, content, ".safetensors"), content).path
