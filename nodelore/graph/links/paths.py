"""Weighted paths from query nodes to known nodes: the evidence for a missing link.

A path's first step follows an outgoing link, an incoming link, two links, or goes to a similar text. Its second step
follows an outgoing link, an incoming link, or goes to a similar text. Every step is capped, so a hub costs no more
than any other node, and only the rows on a path are read.
"""

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph
from nodelore.graph.sorting import grouped, ordered

FAN = 64  # no path goes on through a node with more links than this in the step's direction
FIRST = 32  # first steps of each kind from one node
KINDS = 4 * 3


def find_paths(
    outgoing: sparse.csr_array,
    incoming: sparse.csr_array,
    similar: sparse.csr_array,
    graph: Graph,
    known_similar: sparse.csr_array,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Query, known row, kind and weight of each path between the two. Queries' steps are [Q, N]."""
    out, into = (strongest(_shy_of_hubs(links, graph.degree), FIRST) for links in (outgoing, incoming))
    two = _summed(*_follow(out + into, graph.undirected), similar.shape)
    firsts = out, into, strongest(_shy_of_hubs(two, graph.degree), FIRST), strongest(similar, FIRST)
    seconds = graph.outgoing, graph.incoming, known_similar
    kinds = [_follow(first, second) for first in firsts for second in seconds]
    source, target, weight = (np.concatenate(column) for column in zip(*kinds, strict=True))
    return source, target, np.arange(KINDS).repeat([len(found) for found, *_ in kinds]), weight


def strongest(steps: sparse.csr_array, count: int) -> sparse.csr_array:
    """Each row's `count` largest entries, which are positive, largest first."""
    counts = np.diff(steps.indptr)
    # Positive floats are in the order of their bits. The last few are given up, to leave room for the row.
    falling = ~steps.data.astype(np.float32, copy=False).view(np.uint32) >> 7
    order, _ = ordered(np.repeat(np.arange(len(counts)) << 25, counts) | falling)
    taken = np.minimum(counts, count)
    kept = order[np.repeat(steps.indptr[:-1], taken) + places(taken)]
    return sparse.csr_array((steps.data[kept], steps.indices[kept], np.append(0, np.cumsum(taken))), steps.shape)


def places(counts: np.ndarray) -> np.ndarray:
    """0, 1, ... counts[0] - 1, then 0, 1, ... counts[1] - 1, and so on."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _shy_of_hubs(steps: sparse.csr_array, degree: np.ndarray) -> sparse.csr_array:
    """A step to a node weighs less the more links that node has, as in the Adamic-Adar index."""
    weights = steps.data / np.sqrt(np.maximum(degree[steps.indices], 1), dtype=np.float32)
    return sparse.csr_array((weights, steps.indices, steps.indptr), steps.shape)


def _follow(steps: sparse.csr_array, links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row, column and weight of each term of `steps @ links`, but not through hubs."""
    steps = steps.tocoo()
    passable = np.flatnonzero(links.indptr[steps.col + 1] - links.indptr[steps.col] <= FAN)
    onward = links[steps.col[passable]]
    fans = np.diff(onward.indptr)
    return steps.row[passable].repeat(fans), onward.indices, steps.data[passable].repeat(fans) * onward.data


def _summed(source: np.ndarray, target: np.ndarray, weight: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    pairs, pair = grouped(source.astype(np.int64) * shape[1] + target)
    starts = np.searchsorted(pairs, np.arange(shape[0] + 1) * shape[1])
    return sparse.csr_array((np.bincount(pair, weight).astype(np.float32), pairs % shape[1], starts), shape)
