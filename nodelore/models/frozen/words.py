"""Ridge regression on the sparse TF-IDF weights, which keep the rare terms that LSA drops."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from nodelore.configs.methods import RidgeSettings
from nodelore.graph.parallel import slices
from nodelore.graph.products import half, product, single
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.ridge import SHARPNESS, one_hot

STEPS = 20
BLOCK = 64  # classes that are solved for together


def fit(view: View, labels: Labels, settings: RidgeSettings, context: Context) -> Arrays:
    nodes = np.flatnonzero(labels.train >= 0)
    y = one_hot(labels.train[nodes], labels.classes)
    prior = y.sum(axis=0) / max(len(y), 1)
    x = sparse.csr_array(view.features["words"])[nodes]
    used, matrix = np.unique(x.indices), np.zeros((x.shape[1], labels.classes), np.float16)
    x = x[:, used]
    for at in slices(labels.classes, BLOCK):
        matrix[used, at] = half(_conjugate_gradients(x, y[:, at] - prior[at], settings.penalty))
    return {"matrix": matrix, "bias": prior}


def apply(view: View, weights: Arrays, settings: RidgeSettings, context: Context) -> Arrays:
    words = view.features["words"]
    used = np.unique(words.indices)
    scores = product(words[:, used], single(weights["matrix"][used])) + weights["bias"]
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
