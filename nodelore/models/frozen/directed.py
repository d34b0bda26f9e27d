"""A perceptron that sees a node, what it links to, what links to it, and the labels around it, each apart.

No direction is assumed to share the node's class, so it also learns links that join unlike classes.
"""

import numpy as np

from nodelore.configs.methods import GraphNetworkSettings
from nodelore.graph.adjacency import row_means
from nodelore.graph.products import product
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.content import content, fit_content, projected
from nodelore.models.frozen.hops import convolution, smoothed
from nodelore.models.frozen.perceptron import Inputs, apply_perceptron, fit_perceptron
from nodelore.models.frozen.reuse import nearby_labels

STRUCTURE = 0.1  # the scale of degrees and roles, beside content of about unit length


def fit(view: View, labels: Labels, settings: GraphNetworkSettings, context: Context) -> Arrays:
    weights = fit_content(view, settings.width, context.previous) | {"labels": labels.train.astype(np.int32)}
    return weights | fit_perceptron(_inputs(view, weights, labels.classes), labels, settings, context)


def apply(view: View, weights: Arrays, settings: GraphNetworkSettings, context: Context) -> Arrays:
    return apply_perceptron(_inputs(view, weights, len(weights["second.bias"])), view.size, weights, settings, context)


def _inputs(view: View, weights: Arrays, classes: int) -> Inputs:
    """[x, mean of x over out-edges, over in-edges, smoothed x, nearby labels, log degrees, roles]."""
    given, narrow = view.graphs["given"], projected(view, weights)
    sides, shown = [given.outgoing[: view.size], given.incoming[: view.size]], view.share("content", narrow)
    blocks = [*(product(row_means(side), shown) for side in sides), smoothed(view, convolution(view), narrow)]
    blocks += nearby_labels(view, weights["labels"], classes)
    blocks += [STRUCTURE * np.log1p(side.sum(axis=1))[:, None] for side in sides]
    if "roles" in view.features:
        blocks.append(STRUCTURE * view.features["roles"])
    return lambda rows: np.hstack([content(view, weights, rows), *(block[rows] for block in blocks)], dtype=np.float32)
