"""The blend: a weighted geometric mean of the methods' probabilities, p ∝ exp(b) Π pₘ^(wₘ sₘ).

The exponents are a logistic regression of the validation labels on the log-probabilities, so the result is calibrated
as it is weighed. Where every class was given as many labels, the offsets b restore their shares of the graph.
Last, the predicted class's probability is calibrated by itself, since that is the confidence which users act on.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy  # its optimisers load on first use, which spares every command a fifth of a second
from scipy.special import log_softmax, logsumexp, softmax

from nodelore.configs.methods import BlendSettings
from nodelore.models.contract import Labels, class_sizes

FLOOR = 1e-7  # no method can veto a class outright
MOST_ROWS = 20_000
TRUST = 10.0  # a method's prior weight falls by a factor of e for each 1 / TRUST of validation loss
STEADY = 2.0  # the pull of a sharpness towards 1, in nats of summed loss
FIRM = 5.0  # the pull of the confidence's slope towards 1 and of its intercept towards 0
SHIFT_STEPS = 2  # run to its end, EM overshoots
DOUBTFUL = 0.25  # the share of validation nodes whose confidence is too low to tell class shares by
QUOTA = 1.2  # how far the largest class may stand above the median one, in square roots of its size
SMALLEST = 0.02  # a weight below this isn't worth a refit


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]  # sum to 1
    sharpness: dict[str, float]  # the inverse temperature of each
    offsets: list[float]  # added to each class's logit
    confidence: tuple[float, float] = (1.0, 0.0)  # slope and intercept on the predicted class's log-odds


def fit(probabilities: Mapping[str, np.ndarray], labels: Labels, settings: BlendSettings) -> Blend:
    """Calibrate each method, then weigh them. Without validation labels, all count the same."""
    rows, others = _sample(labels.val >= 0), _sample((labels.val < 0) & (labels.train < 0))
    names, level = list(probabilities), [0.0] * labels.classes
    if not len(rows):
        return Blend(dict.fromkeys(names, 1 / len(names)), dict.fromkeys(names, 1.0), level)
    truth, logits = labels.val[rows], np.stack([_logits(values[rows]) for values in probabilities.values()])
    sharpness = np.array([calibrate(own, truth) for own in logits], np.float32)
    logits *= sharpness[:, None, None]
    prior = softmax([-TRUST * _loss(own, truth) / len(rows) for own in logits])
    weights = _regress(logits, truth, prior, settings.pull)
    if not weights.any():  # nothing beats a guess
        weights = prior
    weights[weights < min(SMALLEST * weights.sum(), weights.max())] = 0
    weights /= weights.sum()
    sharpness *= calibrate(_pooled(weights, logits), truth)
    blend = Blend(
        dict(zip(names, weights.tolist(), strict=True)), dict(zip(names, sharpness.tolist(), strict=True)), level
    )

    def blended(part: np.ndarray) -> np.ndarray:
        return apply(blend, {name: probabilities[name][part] for name in names})

    held = blended(rows)
    offsets = _shift(held, blended(others)).tolist() if _by_quota(labels) else level
    return replace(blend, offsets=offsets, confidence=_fit_confidence(held, truth))


def apply(blend: Blend, probabilities: Mapping[str, np.ndarray]) -> np.ndarray:
    """The blended probabilities [N, classes]. Methods without weight need not be given.

    A refitted method may know further classes, after the others. The rest rate those as they do their best.
    """
    classes = max(values.shape[1] for values in probabilities.values())
    probabilities = {
        name: widened(values, classes, values.max(axis=1, keepdims=True)) for name, values in probabilities.items()
    }
    exponents = {name: weight * blend.sharpness[name] for name, weight in blend.weights.items() if weight}
    logits = sum(exponent * _logits(probabilities[name]) for name, exponent in exponents.items())
    logits = logits + widened(np.array([blend.offsets], np.float32), classes, 0)
    best, odds, lead = _best(logits)
    slope, intercept = blend.confidence
    logits[np.arange(len(best)), best] += np.maximum((slope - 1) * odds + intercept, -0.99 * lead)  # it stays the best
    return softmax(logits, axis=1)


def widened(values: np.ndarray, classes: int, fill: float | np.ndarray) -> np.ndarray:
    extra = classes - values.shape[1]
    return np.hstack([values, np.full((len(values), extra), fill, values.dtype)]) if extra else values


def calibrate(logits: np.ndarray, truth: np.ndarray) -> float:
    """The factor on `logits` [N, classes] that fits `truth` [N] best; near 1 when the labels are few."""

    def cost(power: float) -> float:
        return _loss(logits * float(np.exp(power)), truth) + STEADY * power**2

    return float(
        np.exp(scipy.optimize.minimize_scalar(cost, bounds=(-4, 4), method="bounded", options={"xatol": 0.01}).x)
    )


def _regress(logits: np.ndarray, truth: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
    """The weights w >= 0 that minimise the summed loss + pull |w - prior|²: [M, N, classes], [N], [M] -> [M]."""

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        pooled, moved = _pooled(weights, logits), weights - prior
        errors = softmax(pooled, axis=1)
        errors[np.arange(len(truth)), truth] -= 1
        return _loss(pooled, truth) + pull * moved @ moved, np.tensordot(logits, errors, 2) + 2 * pull * moved

    return scipy.optimize.minimize(cost, prior, jac=True, bounds=[(0, None)] * len(prior), options={"maxiter": 50}).x


def _best(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's likeliest class, its log-odds against all the others, and its lead over the next."""
    best, top = logits.argmax(axis=1), logits.max(axis=1)
    others = np.where(np.arange(logits.shape[1]) == best[:, None], -np.inf, logits)
    return best, top - logsumexp(others, axis=1), top - others.max(axis=1)


def _fit_confidence(probabilities: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Platt scaling of whether the prediction is right. One temperature suits the unlikely classes as much as it."""
    best, odds, _ = _best(np.log(probabilities.astype(float) + 1e-30))
    signs = np.where(best == truth, 1, -1)

    def cost(moved: np.ndarray) -> float:
        return np.logaddexp(0, -signs * ((1 + moved[0]) * odds + moved[1])).sum() + FIRM * moved @ moved

    slope, intercept = scipy.optimize.minimize(cost, np.zeros(2), bounds=[(-0.9, None), (None, None)]).x.tolist()
    return 1 + slope, intercept


def _by_quota(labels: Labels) -> bool:
    """Whether each class was given as many labels, but for what a drawn test part took. They then tell no shares."""
    counts = class_sizes(np.maximum(labels.train, labels.val), labels.classes)
    return counts.max() - np.median(counts[counts > 0]) <= QUOTA * counts.max() ** 0.5


def _shift(held: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Log ratios [classes] of the class shares in the unlabelled `rest` to those in `held` (Saerens et al., 2002).

    They are shrunk by the share of the difference that sampling alone explains, so random labels get next to none.
    Repeated rows count once and doubtful ones not at all, since blank and off-topic texts would all lean one way.
    """
    sure = np.quantile(held.max(axis=1), DOUBTFUL)
    held, rest = (part[part.max(axis=1) >= sure] for part in (held, np.unique(rest, axis=0)))
    if min(len(held), len(rest)) < 2:
        return np.zeros(held.shape[1])
    source, ratios = held.mean(axis=0) + FLOOR, np.ones(held.shape[1])
    for _ in range(SHIFT_STEPS):
        shifted = rest * ratios
        ratios = ((shifted / shifted.sum(axis=1, keepdims=True)).mean(axis=0) + FLOOR) / source
    noise = sum(part.var(axis=0, ddof=1).sum() / len(part) for part in (held, rest))
    difference = ((rest.mean(axis=0) - source) ** 2).sum()
    return max(1 - noise / (difference + FLOOR), 0) * np.log(ratios)


def _sample(chosen: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    return rows[:: len(rows) // MOST_ROWS + 1]


def _pooled(weights: np.ndarray, logits: np.ndarray) -> np.ndarray:
    return np.tensordot(weights.astype(np.float32), logits, 1)


def _loss(logits: np.ndarray, truth: np.ndarray) -> float:
    return -float(log_softmax(logits, axis=1)[np.arange(len(truth)), truth].sum(dtype=np.float64))


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.astype(np.float32) + FLOOR)
