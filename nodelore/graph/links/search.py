"""Nearest texts through an inverted file that is only two arrays.

It points into the embeddings instead of copying them, so a saved model stays small and a new node reads a few
thousand rows, whatever the graph's size.
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse

from nodelore.graph.links.embedding import unit
from nodelore.graph.parallel import slices

CELL = 256  # nodes in a cell, on average
PROBES = 12  # cells that a query reads; a graph with no more than these is searched exactly
TEMPERATURE = 0.1
SPARSEST = 0.003  # the least density, so that a text like no other gets no strong ties
SHARD = 8192
BLOCK = 1 << 20  # cosines held at once


def make_cells(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres [C, D] by spherical k-means on the first rows, which come in random order, and each row's cell."""
    count = len(vectors) // CELL if len(vectors) > CELL * PROBES else 1
    sample = vectors[: 32 * count]
    centres = sample[:count]
    for _ in range(4):
        members = (_best(sample, centres, 1)[1][:, 0], np.arange(len(sample)))
        centres = unit(sparse.csr_array((np.ones(len(sample), np.float32), members), (count, len(sample))) @ sample)
    used, cells = np.unique(_best(vectors, centres, 1)[1][:, 0], return_inverse=True)
    return centres[used], cells.astype(np.int32)


def search(
    queries: np.ndarray, corpus: np.ndarray, centres: np.ndarray, cells: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's largest products and their rows, [Q, k] each, in no order; -inf and -1 where the cells run out."""
    probed = _best(queries, centres, PROBES)[1]
    cosines, rows = np.full((len(queries), k), -np.inf, np.float32), np.full((len(queries), k), -1, np.int32)
    askers = np.argsort(probed, axis=None, kind="stable") // probed.shape[1]
    visited, counts = np.unique(probed, return_counts=True)
    filed = np.flatnonzero(np.isin(cells, visited))
    filed = filed[np.argsort(cells[filed], kind="stable")]
    bounds = np.searchsorted(cells[filed], visited[1:])
    for members, asking in zip(np.split(filed, bounds), np.split(askers, np.cumsum(counts)), strict=False):
        vectors = corpus[members].astype(np.float32, copy=False)
        for block in np.array_split(asking, 1 + len(asking) * len(members) // BLOCK):
            cosines[block], kept = _largest(np.hstack([cosines[block], queries[block] @ vectors.T]), k)
            earlier = np.take_along_axis(rows[block], np.minimum(kept, k - 1), axis=1)
            rows[block] = np.where(kept < k, earlier, members[np.maximum(kept - k, 0)])
    return cosines, rows


def search_itself(
    corpus: np.ndarray, centres: np.ndarray, cells: np.ndarray, k: int, spread: Callable[..., Iterable]
) -> tuple[np.ndarray, np.ndarray]:
    """`search` for every row, in shards of whole cells, whose queries read much the same others."""
    order, (cosines, rows) = np.argsort(cells, kind="stable"), (np.empty((len(corpus), k), t) for t in ("f4", "i4"))

    def found(shard: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(("cosines", "rows"), search(corpus[shard], corpus, centres, cells, k), strict=True))

    shards = [order[at] for at in slices(len(order), max(SHARD, len(order) // 16 + 1))]
    for shard, part in zip(shards, spread(found, shards), strict=True):
        cosines[shard], rows[shard] = part["cosines"], part["rows"]
    return cosines, rows


def similarities(
    cosines: np.ndarray, rows: np.ndarray, known_density: np.ndarray | None = None
) -> tuple[sparse.csr_array, np.ndarray]:
    """A search's result as weights [Q, N], and each query's density: the sum of its weights before scaling.

    Both ends' densities scale a weight down, so that a text that resembles everything does not lead everywhere.
    Without `known_density`, the queries are the corpus itself.
    """
    weights = np.exp((cosines - 1) / TEMPERATURE)
    if known_density is None:
        weights[rows == np.arange(len(rows))[:, None]] = 0
    density = weights.sum(axis=1) + SPARSEST
    theirs = density if known_density is None else known_density
    weights /= np.sqrt(density[:, None] * theirs[rows])
    kept = weights > 0
    starts = np.append(0, np.cumsum(kept.sum(axis=1)))
    return sparse.csr_array((weights[kept], rows[kept], starts), (len(rows), len(theirs))), density


def _best(queries: np.ndarray, corpus: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    blocks = np.array_split(queries, 1 + len(queries) * len(corpus) // BLOCK)
    values, columns = zip(*(_largest(block @ corpus.T, k) for block in blocks), strict=True)
    return np.vstack(values), np.vstack(columns)


def _largest(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's largest values and their columns, in no order."""
    k = min(k, values.shape[1])
    columns = values.argmax(axis=1, keepdims=True) if k == 1 else np.argpartition(values, -k, axis=1)[:, -k:].copy()
    return np.take_along_axis(values, columns, axis=1), columns
