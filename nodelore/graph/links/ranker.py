"""The network that ranks a node's candidates: a linear score, corrected by one hidden layer.

It gives a softmax over the candidates and "none of them": where the node's missing link is, if it has one.
"""

import numpy as np

Weights = dict[str, np.ndarray]
# Candidates' features [Q, C, F]; which are not padding [Q, C]; each one's share of its node's held-out links [Q, C].
Lesson = tuple[np.ndarray, np.ndarray, np.ndarray]

HIDDEN = 48
STEPS = 800
BATCH = 64
RATE = 0.02
DECAY = 0.05
FEWEST = 30  # nodes with a held-out link, below which the prior is safer than what they would teach


def probabilities(features: np.ndarray, real: np.ndarray, weights: Weights) -> np.ndarray:
    """[Q, C, F] -> [Q, C]; zero where a candidate is not `real`."""
    return _forward(features, real, weights)[0]


def train(lessons: list[Lesson], prior: np.ndarray, seed: int) -> Weights:
    """Fit by AdamW, starting from the features' weights `prior` [F]."""
    if sum(real.any(axis=1).sum() for _, real, _ in lessons) < FEWEST:
        zeros = np.zeros((len(prior), HIDDEN), np.float32)
        return {
            "prior": prior,
            "offset": np.full(1, -4, np.float32),
            "first": zeros,
            "bias": zeros[0],
            "second": zeros[0],
        }
    features, real, wanted = (np.concatenate(part) for part in zip(*lessons, strict=True))
    random = np.random.default_rng(seed)
    sample = features[:: -(-len(features) // 1000)].reshape(-1, len(prior))
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + 0.02
    features -= mean
    features /= scale
    first = random.standard_normal((len(prior), HIDDEN), np.float32) * len(prior) ** -0.5
    weights = {"prior": prior * scale, "first": first, "bias": np.zeros(HIDDEN, np.float32)}
    weights |= {"second": np.zeros(HIDDEN, np.float32), "offset": np.full(1, -3, np.float32)}
    moments = {name: np.zeros((2, *array.shape), np.float32) for name, array in weights.items()}
    steps = min(STEPS, len(features) // 4 + 20)
    for step in range(1, steps + 1):
        batch = random.integers(len(features), size=BATCH)
        rate = RATE * (1 - (step - 1) / steps)
        for name, gradient in _gradients(features[batch], real[batch], wanted[batch], weights).items():
            drift, spread = moments[name]
            drift += 0.1 * (gradient - drift)
            spread += 0.01 * (gradient**2 - spread)
            weights[name] -= rate * drift / (1 - 0.9**step) / (np.sqrt(spread / (1 - 0.99**step)) + 1e-8)
            weights[name] *= 1 - rate * DECAY
    # Fold the standardisation into the weights.
    weights["prior"] /= scale
    weights["first"] /= scale[:, None]
    weights["offset"] -= mean @ weights["prior"]
    weights["bias"] -= mean @ weights["first"]
    return weights


def _forward(features: np.ndarray, real: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    flat = features.reshape(-1, features.shape[-1])
    hidden = flat @ weights["first"]
    hidden += weights["bias"]
    hidden *= hidden > 0
    logits = flat @ weights["prior"] + hidden @ weights["second"] + weights["offset"]
    logits = np.where(real, logits.reshape(real.shape), -np.inf)
    top = logits.max(axis=1, keepdims=True, initial=0)
    odds = np.exp(logits - top)
    return odds / (odds.sum(axis=1, keepdims=True) + np.exp(-top)), hidden


def _gradients(features: np.ndarray, real: np.ndarray, wanted: np.ndarray, weights: Weights) -> Weights:
    """Of the cross-entropy, summed over the nodes."""
    predicted, hidden = _forward(features, real, weights)
    flat, error = features.reshape(len(hidden), -1), (predicted - wanted).ravel()
    second, active = error @ hidden, np.greater(hidden, 0, out=hidden)
    return {
        "prior": error @ flat,
        "offset": error.sum(keepdims=True),
        "second": second,
        "first": (flat.T * error) @ active * weights["second"],
        "bias": error @ active * weights["second"],
    }
