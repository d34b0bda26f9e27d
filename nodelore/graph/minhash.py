"""Jaccard similarity of neighbourhoods by MinHash (G²rammar eq. 2), with datasketch's hash family, as array code."""

import numpy as np
from scipy import sparse

from nodelore.graph.parallel import in_threads, slices

EMPTY = np.iinfo(np.uint32).max
NODES, PAIRS = 1 << 12, 1 << 11  # taken at once, so that they stay in the CPU's cache


def hash_family(hashes: int, seed: int) -> np.ndarray:
    """The multipliers and offsets [2, R] of datasketch's `MinHash(hashes, seed)`."""
    from datasketch import MinHash

    return np.asarray(MinHash(num_perm=hashes, seed=seed, scheme="affine32").permutations)


def signatures(adjacency: sparse.csr_array, keys: np.ndarray, family: np.ndarray) -> np.ndarray:
    """For each node, each hash's least value over its neighbours: [N, R]. Keys are well mixed already."""
    least, keys = np.full((adjacency.shape[0], family.shape[1]), EMPTY, np.uint32), keys.astype(np.uint32)

    def fill(rows: slice) -> None:
        bounds = adjacency.indptr[rows.start : rows.stop + 1]
        members, linked = keys[adjacency.indices[bounds[0] : bounds[-1]]], np.diff(bounds) > 0
        starts = bounds[:-1][linked] - bounds[0]
        minima = [np.minimum.reduceat(members * multiplier + offset, starts) for multiplier, offset in family.T]
        least[rows][linked] = np.transpose(minima)

    list(in_threads(fill, slices(len(least), NODES)))
    return least


def jaccard(sketches: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The share of equal hashes for each pair; 0 for nodes without neighbours."""

    def shares(pairs: slice) -> np.ndarray:
        ours = sketches[source[pairs]]
        equal = np.bitwise_count(np.packbits(ours == sketches[target[pairs]], axis=1)).sum(axis=1)
        return (equal * (ours[:, 0] != EMPTY) / sketches.shape[1]).astype(np.float32)

    return np.concatenate([np.empty(0, np.float32), *in_threads(shares, slices(len(source), PAIRS))])
