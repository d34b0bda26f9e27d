"""Candidates for a node's missing links, and the features that they are ranked by."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph
from nodelore.graph.links.paths import KINDS, find_paths, places, strongest
from nodelore.graph.sorting import grouped

# What each kind of evidence counts for in choosing candidates: the paths, a similar text, being well linked,
# and being the node itself or linked to it already.
WORTH = np.array([1, 1, 1, 1, 1, 1, 0.3, 0.3, 0.1, 1, 1, 1, 4, 0.1, -np.inf], np.float32)
EVIDENCE = KINDS + 1  # the kinds that are features too
FEATURES = EVIDENCE + 2 * 4 + 2 * 5


@dataclass(frozen=True)
class Nodes:
    """Nodes, with their links and similar texts among the N known nodes."""

    rows: np.ndarray  # their own rows among the known; -1 for new nodes
    embeddings: np.ndarray
    outgoing: sparse.csr_array  # [nodes, N]
    incoming: sparse.csr_array
    similar: sparse.csr_array
    traits: np.ndarray

    def __getitem__(self, at: slice | np.ndarray) -> "Nodes":
        return Nodes(*(part[at] for part in vars(self).values()))


@dataclass(frozen=True)
class Known:
    """The N nodes that a link may point to."""

    graph: Graph
    embeddings: np.ndarray
    similar: sparse.csr_array
    traits: np.ndarray
    popular: np.ndarray  # every row, by falling degree


def prior() -> np.ndarray:
    """Weights of the features where there are too few links to learn from: shared neighbours and similar embeddings."""
    weights = np.zeros(FEATURES, np.float32)
    weights[[0, 1, 3, 4]] = 0.5
    weights[[EVIDENCE, EVIDENCE + 3]] = 8
    return weights


def candidates(nodes: Nodes, known: Known, count: int, least: int) -> tuple[np.ndarray, np.ndarray]:
    """Unlinked rows for each node [Q, count], padded with -1, and their features [Q, count, FEATURES].

    A node gets at least `least` of them, if the graph has as many.
    """
    queries, size = len(nodes.rows), known.graph.size
    source, target, kind, weight = _evidence(nodes, known, least)
    pairs, pair = grouped(source * size + target)
    worth = np.bincount(pair, weight * WORTH[kind])
    allowed = np.flatnonzero(worth > 0)
    # Each pair stands as its number, so that its evidence can be found again.
    starts = np.searchsorted(pairs[allowed], np.arange(queries + 1) * size)
    best = strongest(sparse.csr_array((worth[allowed], allowed, starts), (queries, len(pairs))), count)
    counts = np.diff(best.indptr)
    slots, rows = np.full(len(pairs), -1), np.full((queries, count), -1)
    slots[best.indices] = filled = np.repeat(np.arange(queries) * count, counts) + places(counts)
    rows.flat[filled] = pairs[best.indices] % size

    slot = slots[pair]
    kept = np.flatnonzero((slot >= 0) & (kind < EVIDENCE))
    evidence = np.zeros((queries, count, EVIDENCE), np.float32)
    np.add.at(evidence.ravel(), slot[kept] * EVIDENCE + kind[kept], 10 * weight[kept])
    products = _products(nodes.embeddings, known.embeddings, rows)
    ends = known.traits.take(rows, axis=0), nodes.traits[:, None].repeat(count, axis=1)
    return rows, np.concatenate([np.log1p(evidence), products, products - products.max(axis=1)[:, None], *ends], axis=2)


def traits(
    outgoing: sparse.csr_array, incoming: sparse.csr_array, density: np.ndarray, embeddings: np.ndarray
) -> np.ndarray:
    """Degrees, how crowded a text's surroundings are, and how typical it is of its neighbourhood: [nodes, 5]."""
    out, into, typical = np.diff(outgoing.indptr), np.diff(incoming.indptr), np.vecdot(*np.hsplit(embeddings, 2))
    return np.stack([*np.log1p([out, into, out + into]), np.log(density), typical], axis=1, dtype=np.float32)


def _evidence(nodes: Nodes, known: Known, least: int) -> tuple[np.ndarray, ...]:
    """Node, known row, kind and weight of each piece. The best-linked rows fill up, so that `least` are unlinked."""
    similar, linked = nodes.similar.tocoo(), (nodes.outgoing + nodes.incoming).tocoo()
    spare = np.minimum(np.bincount(linked.row, minlength=len(nodes.rows)) + 1 + least, known.graph.size)
    rank, own = places(spare), np.flatnonzero(nodes.rows >= 0)
    barred = np.append(linked.row, own), np.append(linked.col, nodes.rows[own])
    parts = [
        find_paths(nodes.outgoing, nodes.incoming, nodes.similar, known.graph, known.similar),
        (similar.row, similar.col, np.full(similar.nnz, KINDS), similar.data),
        (np.arange(len(spare)).repeat(spare), known.popular[rank], np.full(len(rank), EVIDENCE), 1 / (1 + rank)),
        (*barred, np.full(len(barred[0]), EVIDENCE + 1), np.ones(len(barred[0]))),
    ]
    types = np.int64, np.int64, np.int64, np.float32
    return tuple(np.concatenate(column, dtype=kind) for *column, kind in zip(*parts, types, strict=True))


def _products(own: np.ndarray, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of each half of a node's embedding with each half of its candidates': [Q, 2H], [N, 2H], [Q, C] -> [Q, C, 4]."""
    halves = own.astype(np.float32, copy=False).reshape(len(rows), 2, -1)
    products = np.empty((len(rows), 2 * rows.shape[1], 2), np.float32)
    for node, ends in enumerate(rows):  # one node's candidates stay in the CPU's cache
        theirs = known.take(ends, axis=0).astype(np.float32, copy=False)
        np.matmul(theirs.reshape(2 * len(ends), -1), halves[node].T, out=products[node])
    return products.reshape(*rows.shape, 4) * (rows >= 0)[..., None]
