"""Scores of probabilities [N, C] against class numbers [N]. A truth of -1 is a class that the model does not know."""

import numpy as np


def accuracy(probabilities: np.ndarray, truth: np.ndarray) -> float | None:
    return float(np.mean(probabilities.argmax(axis=1) == truth)) if len(truth) else None


def macro_f1(predicted: np.ndarray, truth: np.ndarray) -> float:
    """The mean F1 of the classes that occur among either."""
    classes, numbers = np.unique(np.stack([predicted, truth]), return_inverse=True)
    hits = np.bincount(numbers[1], predicted == truth, len(classes))
    return float(np.mean(2 * hits / np.bincount(numbers.ravel())))


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The gap between confidence and accuracy in equal-width bins, weighted by their sizes."""
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidence - right)).sum() / len(right))


def wilson_interval(successes: float, trials: int, z: float = 1.959964) -> tuple[float, float]:
    """A 95% interval for a proportion."""
    centre = (successes + z**2 / 2) / (trials + z**2)
    margin = z * np.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return float(max(centre - margin, 0)), float(min(centre + margin, 1))
