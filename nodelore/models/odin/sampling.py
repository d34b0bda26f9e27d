"""Sampling the neighbourhood of a batch, so that each distinct node is encoded once (Odin Algorithm 1).

A node's state depends on how many hops lie behind it: its reach. While each reading layer drops a hop, all nodes in a
segment have the same reach. Where a sample is kept for more layers than it has hops, a node is encoded once for each.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nodelore.graph.randomness import mix

Sampler = Callable[[np.ndarray], np.ndarray]  # nodes [B] -> their neighbours [B, fanout], padded with -1


@dataclass(frozen=True)
class Hop:
    """What a segment's rows read, as positions among the rows of the segment before."""

    own: np.ndarray  # [B]
    near: np.ndarray  # [B, fanout], padded with -1


def sampler(
    links: sparse.csr_array, keys: np.ndarray, fanout: int, *stream: int | str, hidden: np.ndarray | None = None
) -> Sampler:
    """Takes the neighbours whose hash with the node is lowest. The pairs `hidden` [E, 2] are cut both ways."""
    size, pairs = links.shape[1], np.empty((0, 2), np.int64) if hidden is None else hidden.astype(np.int64)
    cut = np.concatenate([pairs @ [size, 1], pairs @ [1, size]])

    def sample(nodes: np.ndarray) -> np.ndarray:
        rows = links[nodes]
        owners, others = np.repeat(np.arange(len(nodes)), np.diff(rows.indptr)), rows.indices
        kept = ~np.isin(nodes[owners].astype(np.int64) * size + others, cut)
        owners, others = owners[kept], others[kept]
        others = others[np.lexsort((mix(mix(keys[nodes], *stream)[owners] + keys[others]), owners))]
        ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        table, first = np.full((len(nodes), fanout), -1), ranks < fanout
        table[owners[first], ranks[first]] = others[first]
        return table

    return sample


def unfold(roots: np.ndarray, sample: Sampler, reads: int, hops: int) -> tuple[np.ndarray, list[Hop]]:
    """The distinct nodes that the first segment encodes, and a Hop for each of the `reads` segments after it."""
    nodes, reach, found = roots.astype(np.int64), np.full(len(roots), hops), []
    for segment in range(reads, 0, -1):
        near = np.where(reach[:, None] > 0, sample(nodes), -1)
        real = near >= 0
        own, theirs = nodes * segment + np.minimum(reach, segment - 1), near * segment + reach[:, None] - 1
        distinct, places = np.unique(np.concatenate([own, theirs[real]]), return_inverse=True)
        near[real] = places[len(nodes) :]
        found.append(Hop(places[: len(nodes)], near))
        nodes, reach = np.divmod(distinct, segment)
    return nodes, found[::-1]


def reaches(reads: int, hops: int) -> list[list[int]]:
    """For each segment, the reaches that `unfold` can ask of it."""
    found = [[hops]]
    for segment in range(reads, 0, -1):
        own, theirs = {min(reach, segment - 1) for reach in found[-1]}, {reach - 1 for reach in found[-1] if reach}
        found.append(sorted(own | theirs))
    return found[::-1]
