import numpy as np
import pytest

from nodelore.text import neighbours
from nodelore.text.neighbours import Index, nearest


def vectors(size, width, topics):
    random = np.random.default_rng(0)
    rows = random.standard_normal((topics, width))[random.integers(topics, size=size)]
    rows += 0.6 * random.standard_normal((size, width))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)


def test_exact_search_in_chunks_equals_a_full_sort(monkeypatch):
    monkeypatch.setattr(neighbours, "CHUNK", 49)
    corpus = vectors(200, 16, 5)
    cosines = corpus.astype(float) @ corpus.astype(float).T
    assert np.array_equal(nearest(corpus, corpus, 7)[1], np.argsort(-cosines)[:, :7])


@pytest.mark.parametrize(("width", "topics", "most"), [(64, 60, 0.25), (33, 8000, 1)])
def test_the_index_reads_as_many_cells_as_its_recall_takes(width, topics, most):
    corpus = vectors(8000, width, topics)
    index, queries = Index(corpus, np.arange(len(corpus))), corpus[3000:4000]  # others than it was tuned on
    (cosines, rows), truth = index.search(queries, 11), nearest(queries, corpus, 11)[1]
    assert np.mean([np.isin(exact[1:], found).mean() for exact, found in zip(truth, rows, strict=True)]) >= 0.95
    assert index.state["probes"] <= most * len(index.state["centres"])
    assert all(len(set(found)) == 11 for found in rows)
    np.testing.assert_allclose(cosines, np.vecdot(corpus[rows].astype(float), queries[:, None]), atol=1e-4)
    assert np.array_equal(Index(corpus, np.empty(0), index.state).search(queries, 11)[1], rows)


def test_blank_and_repeated_texts_do_no_harm():
    corpus = vectors(600, 16, 5)
    corpus[:200], corpus[200:400] = 0, corpus[200]
    cosines, _ = Index(corpus, np.arange(600)).search(corpus, 5)
    assert not cosines[:200].clip(0).any() and (cosines[200:400] > 0.99).all()
    for same in (corpus[:200], corpus[200:400]):
        assert Index(same, np.arange(200)).search(same, 5)[0].max() < 1.01
