import numpy as np
from scipy.special import softmax

import nodelore


class Neighbours(nodelore.Method):
    """The nearest class mean of each node's vector, averaged with its neighbours'."""

    features, graphs = ("vectors",), ("given",)

    def smooth(self, view):
        vectors, links = view.features["vectors"], view.graphs["given"].undirected[: view.size]
        return (vectors + links @ view.share("vectors", vectors)) / (1 + links.sum(axis=1))[:, None]

    def fit(self, view, labels, context):
        smooth = self.smooth(view)
        return {"means": np.stack([smooth[labels.train == c].mean(axis=0) for c in range(labels.classes)])}

    def apply(self, view, weights, context):
        distances = np.linalg.norm(self.smooth(view)[:, None] - weights["means"], axis=2)
        return {"probabilities": softmax(-20 * distances, axis=1)}
