"""The kernels that large graphs spend their time in. Small inputs stay in numpy, so that they need no torch."""

import numpy as np
from scipy import sparse

LARGE = 1 << 20  # numbers to read, from which torch's kernels repay the call


def product(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """`links @ values` for float32 values [N, K]. An embedding bag prefetches its rows: five times scipy's speed."""
    if links.nnz * values.shape[1] < LARGE:
        return links.astype(np.float32, copy=False) @ values
    import torch

    table, weights = (torch.from_numpy(np.require(part, np.float32, ["C", "W"])) for part in (values, links.data))
    columns, starts = (torch.from_numpy(np.require(part, None, ["C", "W"])) for part in (links.indices, links.indptr))
    return torch.nn.functional.embedding_bag(
        columns, table, starts.to(columns.dtype), mode="sum", per_sample_weights=weights, include_last_offset=True
    ).numpy()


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
