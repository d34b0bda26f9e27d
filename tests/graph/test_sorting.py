import numpy as np
import pytest

from nodelore.graph.sorting import grouped, ordered


@pytest.mark.parametrize(("size", "scale"), [(0, 1), (1, 1), (5000, 1), (5000, 2**55)])  # the last cannot be packed
def test_orders_and_groups_equal_numpys(size, scale):
    keys = np.random.default_rng(0).integers(200, size=size) * scale
    np.testing.assert_array_equal(ordered(keys), (np.argsort(keys, kind="stable"), np.sort(keys)))
    for ours, theirs in zip(grouped(keys), np.unique(keys, return_inverse=True), strict=True):
        np.testing.assert_array_equal(ours, theirs)
