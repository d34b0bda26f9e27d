"""A flat layout of vectors that keeps neighbours together: UMAP's forces, from a PCA start."""

import numpy as np

NEIGHBOURS = 10
REPELLERS = 12
ROUNDS = 250


def lay_out(vectors: np.ndarray) -> np.ndarray:
    """Places [N, 2] within the unit square for a few thousand unit vectors [N, D]."""
    size, random = len(vectors), np.random.default_rng(0)
    vectors = np.nan_to_num(vectors.astype(np.float32))
    if size < 2:
        return np.full((size, 2), 0.5)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    count = min(NEIGHBOURS, 1 + size // 8)
    near = np.argpartition(cosines, -count, axis=1)[:, -count:].ravel()
    own = np.arange(size).repeat(count)

    # A place is a complex number, so that each force is one array.
    start = _leading_components(vectors, random) + 1e-3 * random.standard_normal((size, 2))
    places = (4 * start @ [1, 1j]).astype(np.complex64)
    for rate in np.linspace(0.5, 0, ROUNDS, endpoint=False, dtype=np.float32):
        gap = places[near] - places[own]
        pull = gap / (1 + gap.real**2 + gap.imag**2)
        force = pull.reshape(size, count).sum(axis=1) - np.bincount(near, pull.real, size)
        force -= 1j * np.bincount(near, pull.imag, size)
        gap = places - places[random.integers(size, size=(REPELLERS, size))]
        squared = gap.real**2 + gap.imag**2
        force += 6 * (gap / ((0.1 + squared) * (1 + squared))).sum(axis=0)
        places += rate * (0.3 * force - 0.002 * places)  # a little gravity keeps islands in the picture
    flat = np.stack([places.real, places.imag], axis=1).astype(float)
    return (flat - flat.min(axis=0)) / np.maximum(np.ptp(flat, axis=0), 1e-9)


def _leading_components(vectors: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """About the first two principal components, with unit variance, by subspace iteration."""
    centred = vectors - vectors.mean(axis=0)
    components = random.standard_normal((len(vectors), 2), np.float32)
    for _ in range(12):
        components = np.linalg.qr(centred @ (centred.T @ components)).Q
    return components * len(vectors) ** 0.5
