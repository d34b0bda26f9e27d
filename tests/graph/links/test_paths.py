import networkx as nx
import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import Graph
from nodelore.graph.links.paths import find_paths, strongest


def paths(graph):
    nothing = sparse.csr_array((graph.size, graph.size), dtype=np.float32)
    return find_paths(graph.outgoing, graph.incoming, nothing, graph, nothing)


def test_paths_of_two_links_add_up_over_common_neighbours():
    network = nx.gnm_random_graph(40, 90, seed=0)
    source, target, kind, weight = paths(Graph(40, *np.array(network.edges).T))
    two = np.isin(kind, [0, 1, 3, 4])
    found = sparse.coo_array((weight[two], (source[two], target[two])), (40, 40)).toarray()
    for u, v in nx.non_edges(network):
        assert np.isclose(found[u, v], sum(network.degree[w] ** -0.5 for w in nx.common_neighbors(network, u, v)))


def test_a_hub_does_not_join_all_its_neighbours():
    leaves = np.arange(1, 5000)
    assert len(paths(Graph(5000, leaves, np.zeros_like(leaves)))[0]) < 5000


def test_each_rows_strongest_steps_are_those_of_a_dense_sort():
    steps = sparse.random_array((50, 200), density=0.03, format="csr", dtype=np.float32, rng=0)
    kept = strongest(steps, 5)
    for row, dense in enumerate(steps.toarray()):
        expected = np.argsort(-dense)[: min(5, np.count_nonzero(dense))]
        assert kept.indices[kept.indptr[row] : kept.indptr[row + 1]].tolist() == expected.tolist()
