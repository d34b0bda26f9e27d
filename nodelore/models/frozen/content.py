"""What a node's text says, as one row of numbers. Rows are joined as they are needed, never all at once."""

from collections.abc import Callable, Iterator

import numpy as np

from nodelore.graph.parallel import slices
from nodelore.graph.products import single
from nodelore.models.contract import Arrays, View

SCALES = {"vectors": 1.0, "lexical": 1.5, "explained": 1.0}  # LSA keeps only a part of a unit row's length
SAMPLE = 20_000  # rows that statistics are taken from
CHUNK = 4096

Rows = slice | np.ndarray


def fit_content(view: View, width: int = 0, previous: Arrays | None = None) -> Arrays:
    """The content's "centre" [D] and, given a `width`, "axes" [D, width] that span its leading components."""
    if previous:
        return {name: previous[name] for name in ("centre", "axes") if name in previous}
    sample = _joined(view, slice(None, None, -(-view.size // SAMPLE)))
    centre = sample.mean(axis=0)
    if not width:
        return {"centre": centre}
    sample -= centre
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, -width:]
    # Turned at random, so that all are equally strong: on principal axes, dropout and Adam both favour the faint ones.
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((axes.shape[1],) * 2, np.float32)).Q
    return {"centre": centre, "axes": axes @ turn}


def content(view: View, weights: Arrays, rows: Rows) -> np.ndarray:
    """Those of the features in SCALES that the step declared, side by side and centred: [rows, D]."""
    joined = _joined(view, rows)
    joined -= weights["centre"]
    return joined


def projected(view: View, weights: Arrays, name: str = "axes") -> np.ndarray:
    """Every node's content times the matrix `name`: [size, D] x [D, K]."""
    return in_chunks(view.size, lambda rows: content(view, weights, rows) @ weights[name])


def columns(view: View, weights: Arrays, width: int = 64) -> Iterator[np.ndarray]:
    """Every node's content, a few columns at a time: [size, <= width]."""
    done = 0
    for values, scale in _parts(view):
        for start in range(0, values.shape[1], width):
            block = single(values[:, start : start + width]) * np.float32(scale)
            yield block - weights["centre"][done : done + block.shape[1]]
            done += block.shape[1]


def in_chunks(size: int, compute: Callable[[slice], np.ndarray]) -> np.ndarray:
    """The chunks' results, in one array that is filled as they come."""
    first, *others = chunks(size)
    head = compute(first)
    whole = np.empty((size, *head.shape[1:]), head.dtype)
    whole[first] = head
    for rows in others:
        whole[rows] = compute(rows)
    return whole


def chunks(size: int) -> list[slice]:
    return slices(size, CHUNK)


def _joined(view: View, rows: Rows) -> np.ndarray:
    return np.hstack([single(values[rows]) * scale for values, scale in _parts(view)], dtype=np.float32)


def _parts(view: View) -> list[tuple[np.ndarray, float]]:
    return [(view.features[name], scale) for name, scale in SCALES.items() if name in view.features]
