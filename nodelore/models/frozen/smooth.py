"""Ridge regression on content smoothed by personalised PageRank: S X W + b.

Scoring takes it as S (X W), so only one number a class crosses an edge.
"""

import numpy as np
from scipy.special import softmax

from nodelore.configs.methods import RidgeSettings
from nodelore.graph.products import single
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.content import fit_content, projected
from nodelore.models.frozen.hops import convolution, smoothed, smoothed_content
from nodelore.models.frozen.ridge import SHARPNESS, one_hot, solve_ridge

MOST_ROWS = 100_000


def fit(view: View, labels: Labels, settings: RidgeSettings, context: Context) -> Arrays:
    weights = fit_content(view)
    nodes = np.random.default_rng(context.seed).permutation(np.flatnonzero(labels.train >= 0))[:MOST_ROWS]
    x = single(smoothed_content(view, weights, nodes))
    matrix, bias = solve_ridge(x, one_hot(labels.train[nodes], labels.classes), settings.penalty)
    return weights | {"matrix": matrix, "bias": bias}


def apply(view: View, weights: Arrays, settings: RidgeSettings, context: Context) -> Arrays:
    scores = smoothed(view, convolution(view), projected(view, weights, "matrix")) + weights["bias"]
    return {"probabilities": softmax(SHARPNESS * scores, axis=1)}
