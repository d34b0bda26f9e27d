"""Nearest class mean on smoothed content, for few labels or none.

A class's name counts as a few examples of it. Scores are S X Mᵀ, where M [classes, D] holds the unit means.
"""

import numpy as np
from scipy.special import softmax

from nodelore.configs.methods import MeansSettings
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.content import chunks, content, fit_content, projected
from nodelore.models.frozen.hops import convolution, smoothed
from nodelore.models.frozen.ridge import one_hot

SHARPNESS = 16.0  # turns scores, which are at most about a cosine, into logits
POPULARITY = 0.25


def fit(view: View, labels: Labels, settings: MeansSettings, context: Context) -> Arrays:
    weights = fit_content(view)
    members = smoothed(view, convolution(view), one_hot(labels.train, labels.classes))
    sums = np.sum([members[rows].T @ content(view, weights, rows) for rows in chunks(view.size)], axis=0)
    if labels.names is not None:  # sentence vectors are the content's first columns
        sums[:, : labels.names.shape[1]] += settings.name_weight * _unit(labels.names - labels.names.mean(axis=0))
    means = _unit(sums).T.copy()
    # Centring hides how near a name lies to the whole corpus: without labels, the only sign of a class's size.
    popularity = 0.0 if (labels.train >= 0).any() else POPULARITY
    return weights | {"means": means, "bias": popularity * weights["centre"] @ means}


def apply(view: View, weights: Arrays, settings: MeansSettings, context: Context) -> Arrays:
    scores = smoothed(view, convolution(view), projected(view, weights, "means")) + weights["bias"]
    return {"probabilities": softmax(SHARPNESS * scores, axis=1)}


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
