"""Out-of-sample probabilities for the training nodes, from folds of a logistic regression.

It reads a node's content, its smoothed content and the labels nearby. A fold hides its labels from that reuse too.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax
from torch import nn

from nodelore.configs.methods import BlendSettings, NetworkSettings
from nodelore.graph.products import single
from nodelore.graph.randomness import mix
from nodelore.models.blend import calibrate
from nodelore.models.contract import Context, Labels, View
from nodelore.models.frozen.content import content, fit_content, in_chunks
from nodelore.models.frozen.hops import smoothed_content
from nodelore.models.frozen.networks import Dropout, fit_network, on
from nodelore.models.frozen.reuse import nearby_labels
from nodelore.models.frozen.smooth import MOST_ROWS

TRAINING = NetworkSettings(weight_decay=4.0, epochs=4)
OWN, SMOOTHED, NEARBY = 1.0, 8.0, 2.0  # the inputs' scales


def out_of_fold(view: View, labels: Labels, settings: BlendSettings, context: Context) -> np.ndarray:
    """Calibrated probabilities [N, classes], each from a model that saw no label of the node's fold."""
    weights = fit_content(view)
    smooth = smoothed_content(view, weights, np.arange(view.size))
    folds = mix(view.features["keys"], "folds", context.seed) % settings.folds
    order = np.argsort(mix(view.features["keys"], "taught", context.seed))

    def logits_of(held: np.ndarray) -> np.ndarray:
        seen = replace(labels, train=labels.train.copy())
        seen.train[held] = -1
        nearby = np.hstack(nearby_labels(view, seen.train, labels.classes))

        def inputs(rows: np.ndarray) -> np.ndarray:
            parts = (
                OWN * content(view, weights, rows),
                SMOOTHED * single(smooth[rows]),
                NEARBY * nearby[rows],
            )
            return np.hstack(parts, dtype=np.float32)

        def build(settings: NetworkSettings) -> nn.Module:
            return nn.Sequential(Dropout(settings.dropout), nn.Linear(inputs(held[:1]).shape[1], labels.classes))

        seen.train[order[seen.train[order] >= 0][MOST_ROWS:]] = -1  # those are still reused, but not trained on
        linear = fit_network(
            build, lambda network, rows: network(on(network, inputs(rows))), seen, TRAINING, context, steps_per_class=0
        )
        return in_chunks(len(held), lambda rows: inputs(held[rows]) @ linear["1.weight"].T + linear["1.bias"])

    logits = np.empty((view.size, labels.classes), np.float32)
    for fold in np.unique(folds):
        logits[folds == fold] = logits_of(np.flatnonzero(folds == fold))
    known = labels.train >= 0
    return softmax(logits * calibrate(logits[known], labels.train[known]), axis=1)
