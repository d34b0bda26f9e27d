"""The blend: a weighted mean of the methods' probabilities, calibrated by a temperature."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from nodelore.configs.methods import BlendSettings
from nodelore.models.contract import Labels


@dataclass(frozen=True)
class Blend:
    weights: dict[str, float]
    sharpness: float = 1.0


def fit(probabilities: Mapping[str, np.ndarray], labels: Labels, settings: BlendSettings) -> Blend:
    rows = np.flatnonzero(labels.val >= 0)
    held = {name: values[rows] for name, values in probabilities.items()}

    def blend(x: np.ndarray) -> Blend:
        return Blend(dict(zip(held, softmax(x[1:]).tolist(), strict=True)), float(np.exp(x[0])))

    def loss(x: np.ndarray) -> float:
        return -np.log(apply(blend(x), held)[np.arange(len(rows)), labels.val[rows]]).sum(dtype=float) + x @ x

    return blend(minimize(loss, np.zeros(len(held) + 1), options={"eps": 1e-3}, method="L-BFGS-B").x)


def apply(blend: Blend, probabilities: Mapping[str, np.ndarray]) -> np.ndarray:
    mean = sum(weight * probabilities[name] for name, weight in blend.weights.items() if weight)
    return softmax(blend.sharpness * np.log(mean + 1e-9), axis=1)
