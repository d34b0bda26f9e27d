"""A directed graph as arrays, and its sparse matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class Graph:
    """Distinct directed edges without self-loops, between rows 0 to `size` - 1."""

    size: int
    source: np.ndarray
    target: np.ndarray

    @cached_property
    def outgoing(self) -> sparse.csr_array:
        """Row i holds a one for each node that i links to."""
        ones = np.ones(len(self.source), np.float32)
        ends = self.source.astype(np.int32), self.target.astype(np.int32)
        return sparse.csr_array((ones, ends), shape=(self.size, self.size))

    @cached_property
    def incoming(self) -> sparse.csr_array:
        return self.outgoing.T.tocsr()

    @cached_property
    def undirected(self) -> sparse.csr_array:
        """The simple undirected graph: a mutual pair counts once."""
        return self.outgoing.maximum(self.incoming)

    @cached_property
    def degree(self) -> np.ndarray:
        return np.diff(self.undirected.indptr)

    def among(self, rows: np.ndarray) -> "Graph":
        """The edges among those rows, which are numbered in the order given."""
        return Graph(len(rows), *self.outgoing[rows][:, rows].sorted_indices().nonzero())

    def __or__(self, other: "Graph") -> "Graph":
        return Graph(self.size, *self.outgoing.maximum(other.outgoing).nonzero())


def row_means(adjacency: sparse.csr_array) -> sparse.csr_array:
    """The matrix that averages over each row's neighbours. A row with none stays empty."""
    counts = np.diff(adjacency.indptr)
    weights = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
    return sparse.csr_array((weights, adjacency.indices, adjacency.indptr), shape=adjacency.shape)
