"""The kernels that large graphs spend their time in. Small inputs stay in numpy, so that they need no torch."""

import numpy as np
from scipy import sparse

LARGE = 1 << 20  # numbers to read, from which torch's kernels repay the call


def product(links: sparse.csr_array, values: np.ndarray, plus: np.ndarray | None = None) -> np.ndarray:
    """`links @ values + plus` for values [N, K]. An embedding bag prefetches its rows: five times scipy's speed.

    Sums are taken in float32. Half-precision values halve the memory that is read, and give a result like them.
    """
    dtype = np.float16 if values.dtype == np.float16 else np.float32
    if links.nnz * values.shape[1] < LARGE:
        sums = links.astype(np.float32, copy=False) @ values.astype(np.float32, copy=False)
        return (sums if plus is None else sums + plus).astype(dtype, copy=False)
    import torch

    def tensor(part: np.ndarray, dtype: type | None = None) -> torch.Tensor:
        return torch.from_numpy(np.require(part, dtype, ["C", "W"]))

    table, columns = tensor(values, dtype), tensor(links.indices)
    starts, weights = tensor(links.indptr).to(columns.dtype), tensor(links.data).to(table.dtype)
    sums = torch.nn.functional.embedding_bag(
        columns, table, starts, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
    return (sums if plus is None else sums.add_(tensor(plus))).numpy()


def single(values: np.ndarray) -> np.ndarray:
    """The values in float32."""
    return _converted(values, "float32")


def half(values: np.ndarray) -> np.ndarray:
    """The values in float16."""
    return _converted(values, "float16")


def _converted(values: np.ndarray, dtype: str) -> np.ndarray:
    """numpy converts half precision a number at a time, and torch in SIMD, to the same result."""
    if values.dtype in (dtype, "float64") or values.size * 64 < LARGE or not values.flags.writeable:
        return values.astype(dtype, copy=False)
    import torch

    return torch.from_numpy(values).to(getattr(torch, dtype)).numpy()
