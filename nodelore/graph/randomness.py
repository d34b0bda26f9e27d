"""Random numbers drawn from a node's id and the seed, so that adding or moving a row disturbs no other."""

import hashlib
from collections.abc import Iterable

import numpy as np


def node_keys(ids: Iterable[str]) -> np.ndarray:
    """A 64-bit hash of each id."""
    return np.frombuffer(b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids), "<u8")


def mix(keys: np.ndarray, *stream: int | str) -> np.ndarray:
    """New 64-bit keys, independent for each `stream` (the SplitMix64 finaliser)."""
    x = keys ^ node_keys([repr(stream)])[0]
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


def uniform(keys: np.ndarray, *stream: int | str) -> np.ndarray:
    """A number in [0, 1) for each key."""
    return (mix(keys, *stream) >> 11) * 2.0**-53
