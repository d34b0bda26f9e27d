"""Candidates for a node's missing links, and the features that they are ranked by."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph
from nodelore.graph.links.paths import KINDS, find_paths, places, strongest

# What each kind of evidence counts for in choosing candidates: the paths, a similar text, and being well linked.
WORTH = np.array([1, 1, 1, 1, 1, 1, 0.3, 0.3, 0.1, 1, 1, 1, 4, 0.1], np.float32)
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
    density: np.ndarray  # how crowded their text's surroundings are

    def __getitem__(self, at: slice | np.ndarray) -> "Nodes":
        return Nodes(*(part[at] for part in vars(self).values()))


@dataclass(frozen=True)
class Known:
    """The N nodes that a link may point to."""

    graph: Graph
    embeddings: np.ndarray
    similar: sparse.csr_array
    density: np.ndarray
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
    size, linked = known.graph.size, (nodes.outgoing + nodes.incoming).tocoo()
    pairs, evidence = _evidence(nodes, known, np.bincount(linked.row, minlength=len(nodes.rows)) + 1 + least)
    source, target = np.divmod(pairs, size)
    given = np.isin(pairs, linked.row.astype(np.int64) * size + linked.col, assume_unique=True)
    allowed = np.flatnonzero(~given & (target != nodes.rows[source]))
    # Each pair stands as its number, so that its evidence can be found again.
    starts = np.searchsorted(source[allowed], np.arange(len(nodes.rows) + 1))
    best = strongest(
        sparse.csr_array(((evidence @ WORTH)[allowed], allowed, starts), (len(nodes.rows), len(pairs))), count
    )
    at = source[best.indices], places(np.diff(best.indptr))

    rows = np.full((len(nodes.rows), count), -1)
    rows[at] = target[best.indices]
    paths = np.zeros((*rows.shape, EVIDENCE), np.float32)
    paths[at] = np.log1p(10 * evidence[best.indices, :EVIDENCE])
    return rows, np.concatenate([paths, *_pair_features(nodes, known, rows)], axis=2)


def _evidence(nodes: Nodes, known: Known, spare: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted pairs, as node * N + row, and each kind of evidence for them. The `spare` best-linked rows fill up."""
    similar, spare = nodes.similar.tocoo(), np.minimum(spare, known.graph.size)
    rank = places(spare)
    parts = [
        find_paths(nodes.outgoing, nodes.incoming, nodes.similar, known.graph, known.similar),
        (similar.row, similar.col, np.full(similar.nnz, KINDS), similar.data),
        (np.arange(len(spare)).repeat(spare), known.popular[rank], np.full(len(rank), EVIDENCE), 1 / (1 + rank)),
    ]
    source, target, kind, weight = (np.concatenate(column) for column in zip(*parts, strict=True))
    pairs, pair = np.unique(source * known.graph.size + target, return_inverse=True)
    evidence = np.zeros((len(pairs), len(WORTH)), np.float32)
    evidence[pair, kind] = weight
    return pairs, evidence


def _pair_features(nodes: Nodes, known: Known, rows: np.ndarray) -> list[np.ndarray]:
    """Products of the embeddings' halves, as they are and against the node's best, then each end's own traits."""
    count, width = rows.shape
    own = nodes.embeddings.astype(np.float32, copy=False).reshape(count, 2, -1)
    products, typical = np.empty((count, width, 4), np.float32), np.empty((count, width), np.float32)
    for node, ends in enumerate(rows):  # one node's candidates stay in the CPU's cache
        halves = known.embeddings[ends].astype(np.float32, copy=False).reshape(width, 2, -1)
        products[node] = (halves.reshape(2 * width, -1) @ own[node].T).reshape(width, 4)
        typical[node] = np.vecdot(halves[:, 0], halves[:, 1])
    products[rows < 0] = 0
    theirs = _traits(known.graph.outgoing, known.graph.incoming, known.density, np.maximum(rows, 0), typical)
    ours = _traits(nodes.outgoing, nodes.incoming, nodes.density, np.arange(count), np.vecdot(own[:, 0], own[:, 1]))
    return [products, products - products.max(axis=1, keepdims=True), theirs, ours[:, None].repeat(width, axis=1)]


def _traits(
    outgoing: sparse.csr_array, incoming: sparse.csr_array, density: np.ndarray, rows: np.ndarray, typical: np.ndarray
) -> np.ndarray:
    """Degrees, density, and how typical a text is of its neighbourhood: [*rows.shape, 5]."""
    out, into = (links.indptr[rows + 1] - links.indptr[rows] for links in (outgoing, incoming))
    return np.stack([*np.log1p([out, into, out + into]), np.log(density[rows]), typical], axis=-1, dtype=np.float32)
