import numpy as np
import pytest

from nodelore.models.contract import View
from nodelore.models.frozen.reuse import WIDEST, nearby_labels
from tests.views import graph_of, planted


@pytest.mark.parametrize("classes", [3, WIDEST + 50])
def test_a_label_reaches_other_nodes_but_never_its_own(classes):
    view, truth = planted(30)
    before = np.hstack(nearby_labels(view, truth, classes))
    for node in range(10):
        after = np.hstack(nearby_labels(view, np.where(np.arange(30) == node, -1, truth), classes))
        np.testing.assert_allclose(after[node], before[node], atol=1e-5)
        assert np.abs(after - before).max() > 0.01


def test_each_kind_of_path_has_its_own_features():
    # Node 0 links to 1, as 3 does; 2 links to node 0, and to 4. Each node is a class of its own.
    view = View(5, {}, {"given": graph_of(5, [(0, 1), (2, 0), (3, 1), (2, 4)])})
    found = [np.flatnonzero(shares[0] > 1e-6).tolist() for shares in nearby_labels(view, np.arange(5), 5)]
    assert found == [[1], [2], [3], [4], [3, 4]]
