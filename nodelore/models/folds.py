"""Out-of-sample probabilities for the training nodes, from folds of a linear model."""

import numpy as np
from scipy.special import softmax

from nodelore.configs.methods import BlendSettings
from nodelore.graph.randomness import mix
from nodelore.models.contract import Context, Labels, View
from nodelore.models.frozen.content import fit_content, projected
from nodelore.models.frozen.hops import convolution

FEATURES = ("keys", "vectors", "lexical", "explained")
GRAPHS = ("given", "semantic")


def out_of_fold(view: View, labels: Labels, settings: BlendSettings, context: Context) -> np.ndarray:
    """Probabilities [N, classes], each from a model that saw no label of the node's fold."""
    weights, links = fit_content(view, 256), convolution(view)
    own = projected(view, weights)
    rows = np.hstack([own, links @ (links @ own)])
    folds = mix(view.features["keys"], "folds", context.seed) % settings.folds
    scores = np.zeros((view.size, labels.classes), np.float32)
    for fold in range(settings.folds):
        seen = (labels.train >= 0) & (folds != fold)
        x, y = rows[seen], np.eye(labels.classes)[labels.train[seen]]
        scores[folds == fold] = rows[folds == fold] @ np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y)
    return softmax(6 * scores, axis=1)
