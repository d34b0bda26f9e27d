import networkx as nx
import numpy as np
import pytest

from nodelore.graph.centrality import _dependencies, betweenness
from nodelore.graph.roles import PATTERNS, ROLES, assign_roles, walk_patterns
from tests.samples import as_graph


def test_exact_betweenness_equals_networkx():
    network = nx.disjoint_union(nx.barabasi_albert_graph(80, 2, seed=1), nx.empty_graph(3))
    expected = list(nx.betweenness_centrality(network).values())
    assert betweenness(*as_graph(network), pivots=1024, seed=0) == pytest.approx(expected, abs=1e-6)


def test_sampled_betweenness_gives_nearly_the_same_bridges_on_the_same_scale():
    network = nx.barabasi_albert_graph(900, 2, seed=1)
    exact, sampled, again = (betweenness(*as_graph(network), pivots, seed=0) for pivots in (1024, 200, 200))
    assert np.array_equal(sampled, again)
    assert np.mean((exact > np.quantile(exact, 0.75)) == (sampled > np.quantile(sampled, 0.75))) > 0.9
    assert sampled.sum() == pytest.approx(exact.sum(), rel=0.2)


def test_a_hub_is_never_a_bridge():
    roles = assign_roles(np.array([9, 9, 2, 2]), np.array([0.9, 0.0, 0.9, 0.5]), hub_above=2, bridge_above=0.5)
    assert [ROLES[role] for role in roles] == ["HUB", "HUB", "BRIDGE", "REGULAR"]


def test_return_comes_before_explore_before_local():
    roles = np.array([ROLES.index(name) for name in ("REGULAR", "BRIDGE", "HUB", "REGULAR")])
    walks = np.array([[0, 1, 0], [0, 1, 2], [0, 2, 3], [3, 3, 3]])
    assert [PATTERNS[found] for found in walk_patterns(walks, roles)] == ["RETURN", "EXPLORE", "LOCAL", "LOCAL"]


@pytest.mark.parametrize("network", [nx.barabasi_albert_graph(80, 2, seed=1), nx.grid_graph([6, 9]), nx.path_graph(70)])
def test_the_estimate_from_every_pivot_is_exact(network):
    network = nx.disjoint_union(network, nx.empty_graph(2))
    links, size = as_graph(network)[0].undirected, len(network)
    total = sum(_dependencies(links, pivots)["shares"] for pivots in np.array_split(np.arange(size), 3))
    assert total == pytest.approx(list(nx.betweenness_centrality(network, normalized=False).values()), rel=1e-4)


def test_sampled_betweenness_follows_ids_not_rows_and_survives_more_paths_than_a_float_counts():
    graph, keys = as_graph(nx.convert_node_labels_to_integers(nx.grid_graph([90, 90])))
    rows, scores = np.random.default_rng(0).permutation(graph.size), betweenness(graph, keys, 32, seed=0)
    assert np.array_equal(betweenness(graph.among(rows), keys[rows], 32, seed=0), scores[rows])
    assert scores.reshape(90, 90)[30:60, 30:60].mean() > 3 * scores.reshape(90, 90)[0].mean() > 0
