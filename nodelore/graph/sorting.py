"""Sorting and grouping integer keys."""

import numpy as np


def grouped(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(keys, return_inverse=True)`, several times as fast."""
    order, keys = ordered(keys)
    firsts = np.diff(keys, prepend=-1) != 0
    groups = np.empty(len(keys), np.int64)
    groups[order] = np.cumsum(firsts) - 1
    return keys[firsts], groups


def ordered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stable `argsort` of int64 keys >= 0, and the keys in order. numpy sorts values far faster than places."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return (order := np.argsort(keys, kind="stable")), keys[order]
    packed = np.sort(keys << bits | np.arange(len(keys)))
    return packed & (1 << bits) - 1, packed >> bits
