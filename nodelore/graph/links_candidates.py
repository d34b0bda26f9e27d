"""Candidates for a node's missing links, with the evidence for each.

A step follows an outgoing link, an incoming link, or goes to a node with a similar text. Candidates are the ends of
paths of two steps, the similar texts themselves, and the best-linked nodes. Each kind of path is one feature.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph

NEAR = 40  # similar texts that are candidates
NEAR_STEP = 10  # those that a path may go through
FAN = 64  # the most links that a step follows from one node, in one direction
PATHS = 10  # 3 x 3 kinds of two steps, and the similar texts
FEATURES = PATHS + 14


@dataclass(frozen=True)
class Known:
    """The nodes that a link may point to."""

    graph: Graph
    embeddings: np.ndarray
    near: np.ndarray  # [N, NEAR_STEP] rows with the most similar text, or -1
    popular: np.ndarray  # every row, by falling degree


@dataclass(frozen=True)
class Queries:
    """The Q nodes to find links for, in terms of the known rows."""

    embeddings: np.ndarray
    outgoing: sparse.csr_array  # [Q, N]
    incoming: sparse.csr_array
    near: np.ndarray  # [Q, NEAR]
    rows: np.ndarray  # their own rows; -1 for new nodes

    def __getitem__(self, at: slice | np.ndarray) -> "Queries":
        return Queries(self.embeddings[at], self.outgoing[at], self.incoming[at], self.near[at], self.rows[at])


def prior() -> np.ndarray:
    """Weights of the features where there are too few links to learn from: shared neighbours and similar embeddings."""
    weights = np.zeros(FEATURES, np.float32)
    weights[[0, 1, 3, 4]] = 0.5
    weights[[PATHS, PATHS + 3]] = 8
    return weights


def candidates(queries: Queries, known: Known, count: int, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` unlinked rows for each query [Q, count], padded with -1, and their features [Q, count, FEATURES].

    A query gets at least `least`, if the graph has as many.
    """
    size, linked = known.graph.size, queries.outgoing + queries.incoming
    source, target, kind, weight = _paths(queries, known, np.diff(linked.indptr) + least + 1)
    pairs, pair = np.unique(source * size + target, return_inverse=True)
    evidence = np.zeros((len(pairs), PATHS + 1), np.float32)
    evidence[pair, kind] = weight
    source, target = np.divmod(pairs, size)
    given = np.repeat(np.arange(len(queries.rows)), np.diff(linked.indptr)) * size + linked.indices
    allowed = np.flatnonzero(~np.isin(pairs, given, assume_unique=True) & (target != queries.rows[source]))
    strength = evidence.sum(axis=1)[allowed]
    best = allowed[np.argsort(source[allowed] + 1 / (2 + strength.astype(np.float64)), kind="stable")]
    place = _places(np.bincount(source[best], minlength=len(queries.rows)))
    best, place = best[place < count], place[place < count]

    rows = np.full((len(queries.rows), count), -1)
    rows[source[best], place] = target[best]
    paths = np.zeros((*rows.shape, PATHS), np.float32)
    paths[source[best], place] = np.log1p(10 * evidence[best, :PATHS])
    return rows, np.concatenate([paths, _pair_features(queries, known, rows, paths)], axis=2)


def _paths(queries: Queries, known: Known, popular: np.ndarray) -> tuple[np.ndarray, ...]:
    """Query, known row, kind and weight, once for each kind of path between the two."""
    size, count, graph = known.graph.size, len(queries.rows), known.graph
    steps = [_first_step(links, graph.degree) for links in (queries.outgoing, queries.incoming)]
    first = sparse.vstack([*steps, _by_rank(queries.near[:, :NEAR_STEP], size)], format="csr")
    via, columns = np.unique(first.indices, return_inverse=True)
    first = sparse.csr_array((first.data, columns, first.indptr), (3 * count, len(via)))
    steps = [_second_step(links, via) for links in (graph.outgoing, graph.incoming)]
    paths = (first @ sparse.hstack([*steps, _by_rank(known.near[via], size)], format="csr")).tocoo()
    (one, source), (two, target) = np.divmod(paths.row, count), np.divmod(paths.col, size)
    near = _by_rank(queries.near, size).tocoo()
    place = _places(popular := np.minimum(popular, size))
    parts = [
        (source, target, 3 * one + two, paths.data),
        (near.row, near.col, np.full(near.nnz, PATHS - 1), 2 * near.data),
        (np.repeat(np.arange(count), popular), known.popular[place], np.full(len(place), PATHS), 0.2 / (1 + place)),
    ]
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))


def _first_step(links: sparse.csr_array, degree: np.ndarray) -> sparse.csr_array:
    """Each query's FAN least linked neighbours, which say the most about it."""
    ends = links.tocoo()
    kept = np.lexsort((degree[ends.col], ends.row))[_places(np.diff(links.indptr)) < FAN]
    return sparse.csr_array((ends.data[kept], (ends.row[kept], ends.col[kept])), links.shape)


def _second_step(links: sparse.csr_array, via: np.ndarray) -> sparse.csr_array:
    """The links of the rows `via`, weighing less the more there are. No path goes on through a hub."""
    counts = links.indptr[via + 1] - links.indptr[via]
    counts[counts > FAN] = 0
    ends = links.indices[np.repeat(links.indptr[via], counts) + _places(counts)]
    weights = np.repeat(counts, counts).astype(np.float32) ** -0.5
    return sparse.csr_array((weights, ends, np.append(0, np.cumsum(counts))), (len(via), links.shape[1]))


def _by_rank(near: np.ndarray, size: int) -> sparse.csr_array:
    row, rank = np.nonzero(near >= 0)
    return sparse.csr_array((1 / (2 + rank.astype(np.float32)), (row, near[row, rank])), (len(near), size))


def _places(counts: np.ndarray) -> np.ndarray:
    """0, 1, ... counts[0] - 1, then 0, 1, ... counts[1] - 1, and so on."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def _pair_features(queries: Queries, known: Known, rows: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """Products of the embeddings' halves, as they are and against the query's best; all paths; both nodes' degrees."""
    count, width = rows.shape
    products = np.empty((count, width, 4), np.float32)
    for query, (own, ends) in enumerate(zip(queries.embeddings.astype(np.float32), rows, strict=True)):
        halves = known.embeddings[ends].astype(np.float32, copy=False).reshape(2 * width, -1)
        products[query] = (halves @ own.reshape(2, -1).T).reshape(width, 4)
    products[rows < 0] = -1
    theirs = [links.indptr[rows + 1] - links.indptr[rows] for links in (known.graph.outgoing, known.graph.incoming)]
    ours = [np.diff(links.indptr)[:, None].repeat(width, axis=1) for links in (queries.outgoing, queries.incoming)]
    degrees = np.stack([*theirs, sum(theirs), *ours, sum(ours)], axis=2) * (rows >= 0)[..., None]
    behind = products - products.max(axis=1, keepdims=True)
    return np.concatenate([products, behind, np.log1p(degrees.astype(np.float32))], axis=2)
