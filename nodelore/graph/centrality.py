"""Betweenness centrality, with networkit."""

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph


def betweenness(graph: Graph, keys: np.ndarray, pivots: int, seed: int) -> np.ndarray:
    """Normalised betweenness in the undirected graph: exact where that is cheap, else from sampled sources."""
    if graph.size < 3 or not len(graph.source):
        return np.zeros(graph.size, np.float32)
    import networkit

    order = np.argsort(keys)
    edges = sparse.triu(graph.undirected[order][:, order].sorted_indices()).tocoo()
    network = networkit.Graph(graph.size)
    network.addEdges((edges.row.astype(np.uint64), edges.col.astype(np.uint64)))
    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)  # threads would add in a varying order
    try:
        networkit.setSeed(seed, False)
        if graph.size <= 4 * pivots:
            scores = networkit.centrality.Betweenness(network, normalized=True).run().scores()
        else:
            scores = networkit.centrality.EstimateBetweenness(network, pivots, normalized=True).run().scores()
    finally:
        networkit.setNumberOfThreads(threads)
    return np.array(scores, np.float32)[np.argsort(order)]
