"""What a node's text says, as one row of numbers."""

import numpy as np

from nodelore.models.contract import Arrays, View

SAMPLE = 20_000  # rows that statistics are taken from


def fit_content(view: View, width: int = 0) -> Arrays:
    """The centre of the content, and with a `width`, its leading principal axes."""
    rows = _joined(view, slice(None, None, -(-view.size // SAMPLE)))
    centre = rows.mean(axis=0)
    if not width:
        return {"centre": centre}
    rows -= centre
    axes = np.linalg.eigh(rows.T @ rows).eigenvectors
    return {"centre": centre, "axes": np.ascontiguousarray(axes[:, ::-1][:, :width])}


def content(view: View, weights: Arrays) -> np.ndarray:
    """Sentence vectors beside lexical components and the explanation's vectors, centred: [size, D]."""
    rows = _joined(view, slice(None))
    rows -= weights["centre"]
    return rows


def _joined(view: View, rows: slice) -> np.ndarray:
    names = [name for name in ("vectors", "lexical", "explained") if name in view.features]
    return np.hstack([view.features[name][rows] for name in names], dtype=np.float32)
