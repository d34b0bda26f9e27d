"""Out-of-sample probabilities for the training nodes, from folds of a logistic regression.

It reads a node's content, its smoothed content and the labels nearby. A fold hides its labels from that reuse too.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from torch import Tensor, nn

from nodelore.configs.methods import BlendSettings, NetworkSettings
from nodelore.graph.products import single
from nodelore.graph.randomness import mix
from nodelore.models.blend import STEADY
from nodelore.models.contract import Context, Labels, View, class_sizes
from nodelore.models.frozen.content import content, fit_content, in_chunks
from nodelore.models.frozen.hops import smoothed_content
from nodelore.models.frozen.networks import Dropout, fit_network, on
from nodelore.models.frozen.reuse import nearby_labels
from nodelore.models.frozen.smooth import MOST_ROWS

TRAINING = NetworkSettings(weight_decay=4.0, epochs=4)
OWN, SMOOTHED, NEARBY = 1.0, 8.0, 2.0  # the inputs' scales
CALIBRATED_ON = 20_000  # labels, at most
LEVEL = 1.0  # the pull of a class's offset towards 0, in nats of summed loss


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
        # A short fit with strong decay cannot learn how rare a class is, so it starts from the classes' shares.
        prior = np.log1p(class_sizes(seen.train, labels.classes), dtype=np.float32)

        def scores(network: nn.Module, rows: np.ndarray) -> Tensor:
            return network(on(network, inputs(rows))) + on(network, prior)

        linear = fit_network(build, scores, seen, TRAINING, context, steps_per_class=0)
        return in_chunks(len(held), lambda rows: inputs(held[rows]) @ linear["1.weight"].T + linear["1.bias"] + prior)

    logits = np.empty((view.size, labels.classes), np.float32)
    for fold in np.unique(folds):
        logits[folds == fold] = logits_of(np.flatnonzero(folds == fold))
    known = order[labels.train[order] >= 0][:CALIBRATED_ON]
    sharpness, offsets = _calibration(logits[known], labels.train[known])
    return softmax(sharpness * logits + offsets, axis=1)


def _calibration(logits: np.ndarray, truth: np.ndarray) -> tuple[np.float32, np.ndarray]:
    """The factor on `logits` [N, classes], and the offset of each class, that fit `truth` [N] best."""
    pulls, right = np.append(STEADY, np.full(logits.shape[1], LEVEL)), (np.arange(len(truth)), truth)

    def cost(moved: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = logits * np.exp(moved[0], dtype=np.float32)
        logs = log_softmax(scaled + moved[1:].astype(np.float32), axis=1)
        errors = np.exp(logs)
        errors[right] -= 1
        slopes = np.append(np.vdot(errors, scaled), errors.sum(axis=0))
        return pulls @ moved**2 - logs[right].sum(dtype=float), slopes + 2 * pulls * moved

    moved = minimize(cost, 0 * pulls, jac=True, bounds=[(-4, 4)] * len(pulls), options={"maxiter": 20}).x
    return np.exp(moved[0], dtype=np.float32), moved[1:].astype(np.float32)
