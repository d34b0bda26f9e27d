import networkx as nx
import numpy as np
import pytest

from nodelore.graph.centrality import betweenness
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
