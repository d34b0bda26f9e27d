import networkx as nx
import numpy as np
import pytest

from nodelore.graph.adjacency import Graph
from nodelore.graph.traversal import bfs_rows, random_walks
from tests.samples import as_graph


@pytest.mark.parametrize("seed", range(3))
def test_a_cut_is_a_ball_round_one_node(seed):
    network = nx.barabasi_albert_graph(200, 2, seed=0)
    graph, keys = as_graph(network)
    (start,), rows = bfs_rows(graph, keys, 1, seed), set(bfs_rows(graph, keys, 50, seed))
    distance = nx.single_source_shortest_path_length(network, start)
    assert len(rows) == 50
    assert max(distance[row] for row in rows) <= min(distance[row] for row in set(network) - rows)


def test_a_cut_goes_on_in_another_component():
    network = nx.disjoint_union_all([nx.path_graph(5)] * 4 + [nx.empty_graph(3)])
    parts = nx.connected_components(network.subgraph(bfs_rows(*as_graph(network), 12, seed=0)))
    assert sorted(map(len, parts)) == [2, 5, 5]
    assert len(bfs_rows(*as_graph(network), 99, seed=0)) == 23


def test_walks_follow_edges_uniformly_and_restart():
    graph, keys = as_graph(nx.disjoint_union(nx.star_graph(4), nx.empty_graph(1)))
    walks = random_walks(graph.undirected, keys, np.array([0, 5]), 4000, 0)
    assert (walks[0, ::2] == 0).all()
    assert np.bincount(walks[0, 1::2])[1:] / 2000 == pytest.approx([0.25] * 4, abs=0.04)
    assert (walks[1] == 5).all()
    cycle, keys = as_graph(nx.cycle_graph(2000))
    first = random_walks(cycle.undirected, keys, np.arange(2000), 1, 0, restart=0.3)
    assert np.mean(first[:, 1] == first[:, 0]) == pytest.approx(0.3, abs=0.04)


def test_walks_and_cuts_do_not_depend_on_row_order():
    graph, keys = as_graph(nx.barabasi_albert_graph(60, 2, seed=0))
    moved = np.random.default_rng(0).permutation(60)
    other, other_keys = Graph(60, moved[graph.source], moved[graph.target]), keys[np.argsort(moved)]
    ours = random_walks(graph.undirected, keys, np.arange(60), 6, 1, restart=0.2)
    assert np.array_equal(moved[ours], random_walks(other.undirected, other_keys, moved, 6, 1, restart=0.2))
    assert set(moved[bfs_rows(graph, keys, 20, 1)]) == set(bfs_rows(other, other_keys, 20, 1))
