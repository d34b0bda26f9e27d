"""Betweenness centrality: counted from every node, or estimated from pivots that are drawn from the nodes' ids."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph
from nodelore.graph.parallel import in_threads, slices
from nodelore.graph.products import product
from nodelore.graph.randomness import mix

BLOCK = 32  # pivots that are searched from together
SMALL = 1 << 14  # nodes, up to which the CPU's cache holds four times as many
BUDGET = 1 << 30  # pivots times edges, beyond which a graph gets fewer pivots
FEWEST = 128
DEEPEST = 256  # longer paths are not followed, so that a long chain costs no more than any other graph
MOST_PATHS = 1e30  # what float32 can count and still add up


def pivot_count(graph: Graph, pivots: int) -> int:
    """The nodes that paths are counted from: all of them where that is cheap."""
    if graph.size <= 4 * pivots:
        return graph.size
    return min(pivots, max(BUDGET // max(len(graph.source), 1) // BLOCK * BLOCK, FEWEST))


def betweenness(
    graph: Graph, keys: np.ndarray, pivots: int, seed: int, spread: Callable[..., Iterable] = in_threads
) -> np.ndarray:
    """Normalised betweenness in the undirected graph."""
    if graph.size < 3 or not len(graph.source):
        return np.zeros(graph.size, np.float32)
    order = np.argsort(mix(keys, seed, "pivots"))  # so that rounding does not follow the order of the rows
    links, count = graph.among(order).undirected, pivot_count(graph, pivots)
    blocks = [np.arange(count)[at] for at in slices(count, BLOCK if graph.size > SMALL else 4 * BLOCK)]
    total = sum((part["shares"] for part in spread(partial(_dependencies, links), blocks)), np.zeros(graph.size))
    return (2 * total * graph.size / count / (graph.size - 1) / (graph.size - 2)).astype(np.float32)[np.argsort(order)]


def _dependencies(links: sparse.csr_array, pivots: np.ndarray) -> dict[str, np.ndarray]:
    """Brandes' two passes from B pivots at once, a level at a time, as sparse products on the rows in play.

    A path counts for a node by how far along it the node lies (Geisberger et al., 2008). Otherwise the pivots'
    neighbours would be overrated.
    """
    size, width = links.shape[0], len(pivots)
    front, unseen = np.zeros((size, width), np.float32), np.ones((size, width), bool)
    rows, paths = pivots, np.eye(width, dtype=np.float32)
    levels: list[tuple[np.ndarray, np.ndarray]] = []
    unseen[rows] = paths == 0
    unfinished, near = np.ones(size, bool), np.zeros(size, bool)
    while len(rows) and len(levels) < DEEPEST:
        front[rows] = paths.clip(max=MOST_PATHS)
        near[links[rows].indices] = True
        reached = np.flatnonzero(near & unfinished)
        still = unseen[reached]
        paths = product(links[reached], front) * still
        front[rows], near[:] = 0, False
        unseen[reached] = still = still & (paths == 0)
        unfinished[reached], found = still.any(axis=1), paths.any(axis=1)
        rows, paths = reached[found], paths[found]
        levels.append((rows, paths))

    shares, below = np.zeros(size, np.float32), np.empty(0, int)
    for depth, (rows, paths) in reversed(list(enumerate(levels, 1))):
        owed = paths.clip(max=MOST_PATHS) * product(links[rows], front)
        shares[rows] += depth * owed.sum(axis=1)
        front[below], below = 0, rows
        front[rows] = np.divide(1 / depth + owed, paths, out=np.zeros_like(paths), where=paths > 0)
    return {"shares": shares}
