import networkx as nx
import numpy as np
from datasketch import MinHash
from datasketch.minhash import _fmix

from nodelore.graph import minhash
from tests.samples import as_graph

NETWORK = nx.disjoint_union(nx.connected_caveman_graph(8, 6), nx.empty_graph(2))


def test_estimates_follow_exact_jaccard():
    graph, keys = as_graph(NETWORK)
    sketches = minhash.signatures(graph.undirected, keys, minhash.hash_family(512, seed=0))
    exact = [value for *_, value in nx.jaccard_coefficient(NETWORK, NETWORK.edges)]
    assert np.abs(minhash.jaccard(sketches, graph.source, graph.target) - exact).max() < 0.08
    assert minhash.jaccard(sketches, np.array([48]), np.array([49])) == 0  # two isolated nodes


def test_signatures_equal_a_datasketch_minhash_for_each_node():
    graph, keys = as_graph(NETWORK)
    raw = keys.astype(np.uint32)
    ours = minhash.signatures(graph.undirected, _fmix(raw, 32), minhash.hash_family(64, seed=3))
    for node in NETWORK:
        theirs = MinHash(num_perm=64, seed=3, hashfunc=int)
        theirs.update_batch(raw[list(NETWORK[node])])
        assert np.array_equal(ours[node], theirs.hashvalues)
