"""Scores of a ranking. A tie never goes to the right answer."""

import numpy as np


def ahead(scores: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Which other answers are not scored below the `right` one [Q]: [Q, N] -> [Q, N]. A NaN is never below."""
    rows = np.arange(len(scores))
    rivals = ~(scores < scores[rows, right, None])
    rivals[rows, right] = False
    return rivals


def precision_in_batches(rivals: np.ndarray, others: int, batch: int) -> np.ndarray:
    """The chance that a query's answer comes first in a random batch, if `rivals` [Q] of `others` answers beat it."""
    drawn = np.arange(min(batch - 1, others))
    return np.prod(np.maximum(others - rivals[:, None] - drawn, 0) / (others - drawn), axis=1)
