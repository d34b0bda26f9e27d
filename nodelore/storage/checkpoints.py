"""Checkpoints of a step in training. They are never an artifact, and go once the step's artifact exists."""

from nodelore.storage.formats import Arrays, decode, digest, encode
from nodelore.storage.store import Store


class StoredCheckpoints:
    """A step may run several training loops, one after another, so each checkpoint names its loop."""

    def __init__(self, store: Store, key: str) -> None:
        self.store, self.root, self.loop = store, f"checkpoints/{key}", 0

    def load(self) -> Arrays | None:
        """Begin the next loop, and give its newest whole checkpoint."""
        self.loop += 1
        for path in reversed(self.store.names(f"{self.root}/{self.loop}")):
            content = self.store.read(path)
            if digest(content)[:16] in path:
                return decode(path, content)
        return None

    def save(self, state: Arrays) -> None:
        folder, content = f"{self.root}/{self.loop}", encode(".safetensors", state)
        older = self.store.names(folder)
        newest = self.store.write(f"{folder}/{int(state['step']):09}-{digest(content)[:16]}.safetensors", content)
        for path in older:
            if path != newest.path:
                self.store.remove(path)

    def clear(self) -> None:
        self.store.remove(self.root)
