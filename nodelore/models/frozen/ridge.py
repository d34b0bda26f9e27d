"""Ridge regression onto one-hot classes."""

import numpy as np

SHARPNESS = 8.0  # turns least-squares scores, which lie near 0 and 1, into logits


def one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    """[N] -> [N, classes]; the label -1 gives zeros."""
    return (labels[:, None] == np.arange(classes)).astype(np.float32)


def solve_ridge(x: np.ndarray, y: np.ndarray, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The W [D, K] and b [K] that minimise |x W + b - y|² + penalty |W|²."""
    centre, prior = x.sum(axis=0) / max(len(x), 1), y.sum(axis=0) / max(len(y), 1)
    x = x - centre
    matrix = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ y).astype(np.float32)
    return matrix, prior - centre @ matrix
