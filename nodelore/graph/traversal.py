"""Breadth-first subgraphs and random walks. Both follow node keys, never row numbers."""

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import mix, uniform


def bfs_rows(graph: Graph, keys: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The sorted rows of `count` nodes, breadth first from a random one, going on elsewhere if a component runs out."""
    priority = mix(keys, seed, "bfs")
    starts = iter(np.lexsort((priority, graph.degree == 0)))  # isolated nodes last
    taken = np.zeros(graph.size, bool)
    room, frontier = min(count, graph.size), np.empty(0, int)
    while room:
        reached = np.unique(graph.undirected[frontier].indices)
        reached = reached[~taken[reached]]
        if not len(reached):
            reached = np.array([next(row for row in starts if not taken[row])])
        frontier = reached[np.argsort(priority[reached])[:room]]
        taken[frontier] = True
        room -= len(frontier)
    return np.flatnonzero(taken)


def random_walks(
    adjacency: sparse.csr_array,
    keys: np.ndarray,
    starts: np.ndarray,
    steps: int,
    *stream: int | str,
    restart: float = 0,
) -> np.ndarray:
    """One walk from each start: rows [S, 1 + steps]. A node without neighbours stays where it is."""
    degree = np.diff(adjacency.indptr)
    by_key = np.argsort(keys, kind="stable")
    ranks = np.sort(np.repeat(np.arange(len(degree)) << 32, degree) | np.argsort(by_key)[adjacency.indices])
    neighbours = np.append(by_key[ranks & 0xFFFFFFFF], 0)  # the spare entry is read only for nodes that stay
    walks = [starts]
    for step in range(steps):
        here = walks[-1]
        choice = (uniform(keys[starts], *stream, step) * degree[here]).astype(int)
        moved = np.where(degree[here] > 0, neighbours[adjacency.indptr[here] + choice], here)
        walks.append(np.where(uniform(keys[starts], *stream, step, "restart") < restart, starts, moved))
    return np.stack(walks, axis=1)
