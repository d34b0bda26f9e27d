"""Ridge regression on the sparse TF-IDF weights, which keep the rare terms that LSA drops."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from nodelore.configs.methods import RidgeSettings
from nodelore.graph.products import product
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.ridge import SHARPNESS, one_hot

STEPS = 20


def fit(view: View, labels: Labels, settings: RidgeSettings, context: Context) -> Arrays:
    nodes = np.flatnonzero(labels.train >= 0)
    y = one_hot(labels.train[nodes], labels.classes)
    prior = y.sum(axis=0) / max(len(y), 1)
    matrix = _conjugate_gradients(sparse.csr_array(view.features["words"])[nodes], y - prior, settings.penalty)
    return {"matrix": matrix.astype(np.float16), "bias": prior}


def apply(view: View, weights: Arrays, settings: RidgeSettings, context: Context) -> Arrays:
    words = view.features["words"]
    used = np.unique(words.indices)
    scores = words[:, used] @ weights["matrix"][used].astype(np.float32) + weights["bias"]
    return {"probabilities": softmax(SHARPNESS * scores, axis=1)}


def _conjugate_gradients(x: sparse.csr_array, y: np.ndarray, penalty: float) -> np.ndarray:
    """W = (xᵀ x + penalty I)⁻¹ xᵀ y, for all columns at once: [N, terms], [N, K] -> [terms, K]."""
    transposed = x.T.tocsr()
    residual = product(transposed, y)
    matrix, direction = np.zeros_like(residual), residual.copy()
    size = (residual**2).sum(axis=0)
    for _ in range(STEPS):
        image = product(transposed, product(x, direction)) + penalty * direction
        step = size / ((direction * image).sum(axis=0) + 1e-20)
        matrix += step * direction
        residual -= step * image
        size, before = (residual**2).sum(axis=0), size
        direction = residual + size / (before + 1e-20) * direction
    return matrix
