"""Label reuse: the classes of the labelled nodes around a node, as features.

A node's own label never comes back to it, so a training node's features look like any other node's.
"""

import numpy as np
from scipy import sparse

from nodelore.graph.adjacency import row_means
from nodelore.graph.products import product
from nodelore.models.contract import View

WIDEST = 128  # more classes than this get random codes instead of one column each
DOUBT = 0.5  # unlabelled weight added to each count, so that one labelled neighbour says less than ten


def nearby_labels(view: View, train: np.ndarray, classes: int) -> list[np.ndarray]:
    """Class shares [size, K] along each kind of path of one or two steps. `train` labels the training graph."""
    own = train if view.known is None else np.full(view.size, -1)
    seen = _codes(classes)[view.share("labels", own.astype(np.int32))]
    given, size = view.graphs["given"], view.size
    # A hub is linked to everything, so its label says little.
    telling = seen * view.share("telling", np.maximum(given.degree[:size], 1).astype(np.float32) ** -0.5)[:, None]
    out, into, either = given.outgoing[:size], given.incoming[:size], given.undirected[:size]
    counts = [product(out, telling), product(into, telling)]
    if "semantic" in view.graphs:
        counts.append(product(view.graphs["semantic"].outgoing[:size], seen))
    paths = {"cociting": (out, into), "cocited": (into, out), "second": (row_means(either), either)}
    counts += [_two_steps(view, name, first, back, seen) for name, (first, back) in paths.items()]
    return [count[:, 1:] / (count[:, :1] + DOUBT) for count in counts]


def _two_steps(view: View, name: str, first: sparse.csr_array, back: sparse.csr_array, seen: np.ndarray) -> np.ndarray:
    """(F B - diag(F B)) Y, where B averages over the reverse of F's edges: [size, K]."""
    counts = product(first, view.share(name, product(row_means(back), seen)))
    if view.known is None:  # new nodes have no label to take out
        counts -= (first @ (1 / np.maximum(np.diff(back.indptr), 1)))[:, None] * seen
    return counts


def _codes(classes: int) -> np.ndarray:
    """For each class, a one to count with and then its code; last, for the label -1, zeros: [classes + 1, 1 + K]."""
    if classes <= WIDEST:
        codes = np.eye(classes)
    else:
        codes = np.random.RandomState(0).standard_normal((classes, WIDEST)) / WIDEST**0.5
    return np.pad(np.hstack([np.ones((classes, 1)), codes]), ((0, 1), (0, 0))).astype(np.float32)
