"""Moving values along edges. Whatever is computed for neighbours to read passes through `View.share`."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from nodelore.graph.products import half, product, single
from nodelore.models.contract import Arrays, View
from nodelore.models.frozen.content import columns

SEMANTIC = 0.3  # a semantic edge's weight, beside a given edge's 1
RESTART = 0.2
STEPS = 10


def neighbourhood(view: View) -> sparse.csr_array:
    """A + I: each node's undirected given edges, its semantic ones and itself, by weight: [size, size + known]."""
    given = view.graphs["given"]
    links = given.undirected[: view.size] + sparse.eye_array(view.size, given.size, dtype=np.float32, format="csr")
    if "semantic" in view.graphs:
        links += SEMANTIC * view.graphs["semantic"].outgoing[: view.size]
    return links


def context_graph(view: View) -> sparse.csr_array:
    """What walks follow: given edges both ways, and INFORM edges from a node to its neighbour."""
    given = view.graphs["given"].undirected
    return given.maximum(view.graphs["semantic"].outgoing) if "semantic" in view.graphs else given


def convolution(view: View) -> sparse.csr_array:
    """Â = D^-½ (A + I) D^-½: [size, size + known]."""
    links = neighbourhood(view)
    scale = view.share("scale", links.sum(axis=1) ** -0.5)
    links.data *= np.repeat(scale[: view.size], np.diff(links.indptr)) * scale[links.indices]
    return links


def smoothed(view: View, links: sparse.csr_array, values: np.ndarray, precision: Callable = single) -> np.ndarray:
    """Personalised PageRank, H <- (1 - α) Â H + α X: [size, K] -> [size, K]. Known nodes hold their last H."""
    onward, restart = (1 - RESTART) * links, precision(RESTART * values)
    values = precision(values)
    for _ in range(STEPS):
        values = product(onward, view.share("smoothed", values), restart)
    return values


def smoothed_content(view: View, weights: Arrays, rows: np.ndarray) -> np.ndarray:
    """Those rows of the smoothed content, in half precision: [rows, D]."""
    links, whole, done = convolution(view), np.empty((len(rows), len(weights["centre"])), np.float16), 0
    for block in columns(view, weights):
        whole[:, done : (done := done + block.shape[1])] = smoothed(view, links, block, half)[rows]
    return whole


def sample_neighbours(links: sparse.csr_array, offsets: np.ndarray, count: int) -> np.ndarray:
    """`count` columns of each row, in proportion to their weights: [B, N], [B] in [0, 1) -> [B, count].

    The draws are evenly spaced from the row's offset, so a short row is covered almost exactly. No row may be empty.
    """
    edges = np.concatenate([[0], np.cumsum(links.data, dtype=np.float64)])
    first, last = links.indptr[:-1, None], links.indptr[1:, None]
    places = edges[first] + (edges[last] - edges[first]) * (offsets[:, None] + np.arange(count)) / count
    return links.indices[np.clip(np.searchsorted(edges, places, side="right") - 1, first, last - 1)]
