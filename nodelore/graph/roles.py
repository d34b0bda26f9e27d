"""Node roles from centrality, and the patterns of walks (G²rammar §4.1)."""

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph

ROLES = ("HUB", "BRIDGE", "REGULAR")
PATTERNS = ("RETURN", "EXPLORE", "LOCAL")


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


def assign_roles(degree: np.ndarray, between: np.ndarray, hub_above: float, bridge_above: float) -> np.ndarray:
    """Indices into ROLES."""
    return np.select([degree > hub_above, between > bridge_above], [0, 1], 2).astype(np.uint8)


def walk_patterns(walks: np.ndarray, roles: np.ndarray) -> np.ndarray:
    """Indices into PATTERNS for walks [W, L]. An isolated node's walk goes nowhere, so it is LOCAL."""
    returns = (walks[:, 0] == walks[:, -1]) & (walks[:, 0] != walks[:, 1])
    return np.select([returns, (roles[walks] == ROLES.index("BRIDGE")).any(axis=1)], [0, 1], 2)
