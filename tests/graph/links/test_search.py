import numpy as np

from nodelore.graph.links.embedding import unit
from nodelore.graph.links.search import make_cells, search, similarities


def clustered(size):
    random = np.random.default_rng(0)
    return unit(random.standard_normal((40, 24))[np.arange(size) % 40] + random.standard_normal((size, 24))).astype("f")


def recall(size):
    vectors = clustered(size)
    centres, cells = make_cells(vectors)
    rows = search(vectors[:200], vectors, centres, cells, 10)[1]
    exact = np.argsort(-vectors[:200] @ vectors.T, axis=1)[:, :10]
    return len(centres), np.mean([len(set(ours) & set(best)) / 10 for ours, best in zip(rows, exact, strict=True)])


def test_a_small_corpus_is_searched_exactly():
    assert recall(500) == (1, 1)


def test_a_large_corpus_loses_few_neighbours():
    cells, found = recall(12_000)
    assert cells > 40 and found > 0.95


def test_similarities_leave_out_the_node_itself_and_the_padding():
    vectors = clustered(3)
    similar, density = similarities(*search(vectors, vectors, *make_cells(vectors), 10))
    assert ((similar.toarray() > 0) == ~np.eye(3, dtype=bool)).all() and (density > 0).all()
    np.testing.assert_allclose(similar.toarray(), similar.toarray().T, rtol=1e-4)
