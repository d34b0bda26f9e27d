import numpy as np
import pytest
from scipy import sparse

from nodelore.graph.parallel import in_threads
from nodelore.graph.products import half, product, single


def test_the_kernels_equal_scipy_and_numpy():
    values = np.random.default_rng(0).standard_normal((3000, 64), np.float32)
    links = sparse.random_array((2000, 3000), density=0.01, format="csr", rng=0)
    np.testing.assert_allclose(product(links, values), links @ values, atol=1e-5)
    assert np.array_equal(half(values), values.astype(np.float16))
    assert np.array_equal(single(half(values)), values.astype(np.float16).astype(np.float32))


def test_threads_keep_the_order_and_run_only_a_little_ahead(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    started = []
    results = in_threads(lambda number: started.append(number) or -number, range(100))
    assert next(results) == 0 and len(started) <= 6
    assert list(results) == list(range(-1, -100, -1))


@pytest.mark.parametrize("rows", [20, 2000])  # in numpy, and in torch
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-5), (np.float16, 2e-2)])
def test_a_product_adds_its_term_and_keeps_the_values_precision(rows, dtype, error):
    values = np.random.default_rng(0).standard_normal((3000, 64)).astype(dtype)
    links = sparse.random_array((rows, 3000), density=0.01, format="csr", rng=0)
    found = product(links, values, values[:rows])
    assert found.dtype == dtype
    np.testing.assert_allclose(found, links @ values.astype(float) + values[:rows], atol=error)
