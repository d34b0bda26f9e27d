import numpy as np

from nodelore.text.bm25 import bm25_vectors, exact_matches


def test_the_product_is_lucenes_bm25():
    documents = ["Star orbit star", "flour", "orbit of the comet tail", ""]
    words, weights = bm25_vectors(["the star, the ORBIT and a keel", "none"], documents)

    def term(count, holding, length):
        return np.log(1 + (4.5 - holding) / (holding + 0.5)) * count / (count + 1.5 * (0.25 + 0.75 * length / 1.75))

    expected = [[term(2, 1, 3) + term(1, 2, 3), 0, term(1, 2, 3), 0], [0] * 4]
    np.testing.assert_allclose((words @ weights.T).toarray(), expected, rtol=1e-5)
    assert bm25_vectors(["star"], ["the", ""])[1].shape == (2, 0)


def test_a_name_matches_as_whole_words():
    found = exact_matches(["On machine-learning theory", "Learnings", ""], ["Machine Learning", "learning", "LEARNING"])
    assert found.tolist() == [[True] * 3, [False] * 3, [False] * 3]
