"""Weighted paths from query nodes to known nodes: the evidence for a missing link.

A path's first step follows an outgoing link, an incoming link, two links, or goes to a similar text. Its second step
follows an outgoing link, an incoming link, or goes to a similar text. Every step is capped, so a hub costs no more
than any other node, and only the rows on a path are read.
"""

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph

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
    """Query, known row, kind and summed weight, for each kind of path between the two. Queries' steps are [Q, N]."""
    out, into = (strongest(_shy_of_hubs(links, graph.degree), FIRST) for links in (outgoing, incoming))
    two = strongest(_shy_of_hubs(_follow(out + into, graph.undirected), graph.degree), FIRST)
    first = sparse.vstack([out, into, two, strongest(similar, FIRST)], format="csr")
    seconds = [_follow(first, links) for links in (graph.outgoing, graph.incoming, known_similar)]
    paths = sparse.hstack(seconds, format="csr").tocoo()
    (one, source), (other, target) = np.divmod(paths.row, similar.shape[0]), np.divmod(paths.col, graph.size)
    return source, target, 3 * one + other, paths.data


def strongest(steps: sparse.csr_array, count: int) -> sparse.csr_array:
    """Each row's `count` largest entries, which are positive, largest first."""
    counts = np.diff(steps.indptr)
    order = np.argsort(np.repeat(np.arange(len(counts)), counts) + 1 / (2 + steps.data.astype(float)), kind="stable")
    kept, ends = order[places(counts) < count], np.append(0, np.cumsum(np.minimum(counts, count)))
    return sparse.csr_array((steps.data[kept], steps.indices[kept], ends), steps.shape)


def places(counts: np.ndarray) -> np.ndarray:
    """0, 1, ... counts[0] - 1, then 0, 1, ... counts[1] - 1, and so on."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _shy_of_hubs(steps: sparse.csr_array, degree: np.ndarray) -> sparse.csr_array:
    """A step to a node weighs less the more links that node has, as in the Adamic-Adar index."""
    weights = steps.data / np.sqrt(np.maximum(degree[steps.indices], 1), dtype=np.float32)
    return sparse.csr_array((weights, steps.indices, steps.indptr), steps.shape)


def _follow(steps: sparse.csr_array, links: sparse.csr_array) -> sparse.csr_array:
    """`steps @ links`, but not through hubs."""
    via, columns = np.unique(steps.indices, return_inverse=True)
    passable = np.flatnonzero(links.indptr[via + 1] - links.indptr[via] <= FAN)
    compact = sparse.csr_array((steps.data, columns, steps.indptr), (steps.shape[0], len(via)))
    return compact[:, passable] @ links[via[passable]]
