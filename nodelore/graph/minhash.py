"""Jaccard similarity of neighbourhoods by MinHash (G²rammar eq. 2), with datasketch's hash family, as array code."""

import numpy as np
from scipy import sparse

EMPTY = np.iinfo(np.uint32).max
CHUNK = 1 << 16


def hash_family(hashes: int, seed: int) -> np.ndarray:
    """The multipliers and offsets [2, R] of datasketch's `MinHash(hashes, seed)`."""
    from datasketch import MinHash

    return np.asarray(MinHash(num_perm=hashes, seed=seed, scheme="affine32").permutations)


def signatures(adjacency: sparse.csr_array, keys: np.ndarray, family: np.ndarray) -> np.ndarray:
    """For each node, each hash's least value over its neighbours: [N, R]. Keys are well mixed already."""
    linked = np.diff(adjacency.indptr) > 0
    members, starts = keys.astype(np.uint32)[adjacency.indices], adjacency.indptr[:-1][linked]
    least = np.full((family.shape[1], len(linked)), EMPTY, np.uint32)
    for row, multiplier, offset in zip(least, *family, strict=True):
        row[linked] = np.minimum.reduceat(members * multiplier + offset, starts)
    return np.ascontiguousarray(least.T)


def jaccard(sketches: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The share of equal hashes for each pair; 0 for nodes without neighbours."""
    shares = np.empty(len(source), np.float32)
    for start in range(0, len(source), CHUNK):
        pairs = slice(start, start + CHUNK)
        ours = sketches[source[pairs]]
        shares[pairs] = ((ours == sketches[target[pairs]]) & (ours != EMPTY)).mean(axis=1)
    return shares
