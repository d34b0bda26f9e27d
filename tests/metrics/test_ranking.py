from itertools import combinations

import numpy as np
import pytest

from nodelore.metrics.ranking import ahead, precision_in_batches


def test_a_tie_or_a_nan_never_goes_to_the_right_answer():
    scores = np.array([[1.0, 1.0, 0.0], [2.0, 1.0, 0.0], [np.nan, 0.0, 0.0]])
    assert ahead(scores, np.zeros(3, int)).sum(axis=1).tolist() == [1, 0, 2]


@pytest.mark.parametrize("others", [3, 12])
def test_precision_is_the_mean_over_every_batch(others):
    batches = list(combinations(range(others), min(7, others)))
    expected = [np.mean([min(batch) >= rivals for batch in batches]) for rivals in range(others + 1)]
    np.testing.assert_allclose(precision_in_batches(np.arange(others + 1), others, 8), expected)
