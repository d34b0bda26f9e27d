import networkx as nx
import numpy as np
from scipy import sparse

from nodelore.models.frozen.hops import RESTART, convolution, sample_neighbours, smoothed
from tests.views import only, planted


def test_convolution_matches_networkx():
    view = only(planted(30)[0], "given")
    graph = nx.from_scipy_sparse_array(view.graphs["given"].outgoing + sparse.eye_array(30))
    expected = np.eye(30) - nx.normalized_laplacian_matrix(graph, weight=None).toarray()
    np.testing.assert_allclose(convolution(view).toarray(), expected, atol=1e-6)


def test_smoothing_nears_the_closed_form_of_personalised_pagerank():
    view, _ = planted(30)
    links, values = convolution(view), view.features["vectors"]
    expected = RESTART * np.linalg.solve(np.eye(30) - (1 - RESTART) * links.toarray(), values)
    np.testing.assert_allclose(smoothed(view, links, values), expected, atol=0.01)


def test_neighbours_are_drawn_by_weight():
    links = sparse.csr_array([[1, 0, 3, 0], [0, 0.3, 0, 0], [2, 2, 2, 2]])
    for offset in (0.0, 0.5, 0.999):
        assert sample_neighbours(links, np.full(3, offset), 4).tolist() == [[0, 2, 2, 2], [1, 1, 1, 1], [0, 1, 2, 3]]
