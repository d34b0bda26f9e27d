"""A node's embedding: one half from its own text, one half from that text smoothed over its links.

The smoothed half is close to a fixed point, s = unit(text + PULL * mean of the neighbours' s). So a new node needs
nothing of its known neighbours but their embeddings.
"""

import numpy as np
from scipy import sparse

from nodelore.graph.products import product
from nodelore.graph.randomness import uniform

HALF = 256
PULL = 2.5
ROUNDS = 3
TEXT_SHARE = 0.3  # of the cosine between two embeddings
WHITENING = 0.15  # broad topics tell less about a single link than their variance suggests
FAINT = 0.05


def unit(rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return np.divide(rows, np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None], out=out)


def principal_axes(content: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre [D] of a sample's non-blank rows, and their leading axes [D, <= HALF]."""
    rows = content[content.any(axis=1)]
    centre = rows.sum(axis=0) / max(len(rows), 1)
    rows -= centre
    variances, axes = (part[..., ::-1][..., :HALF] for part in np.linalg.eigh(rows.T @ rows))
    shares = np.clip(variances / max(variances[0], 1e-12), 0.01, 1)
    return centre, (axes * shares**-WHITENING).astype(np.float16)


def project(content: np.ndarray, centre: np.ndarray, axes: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Unit text vectors. A text that says nothing gets a faint random one, which any neighbour outweighs."""
    text = (content - centre) @ axes.astype(np.float32)
    blank = ~content.any(axis=1) | (np.abs(text).max(axis=1) < 1e-4)
    text = unit(text)
    text[blank] = FAINT * unit(uniform(keys[blank, None] + np.arange(text.shape[1], dtype=np.uint64), "blank") - 0.5)
    return text


def embed(text: np.ndarray, links: sparse.csr_array, degree: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """Embeddings [N, 2H] from text [N, H]. `links` [N, N + K] and `degree` also cover K `known` embeddings."""
    weights = links @ sparse.diags_array(np.maximum(degree, 1).astype(np.float32) ** -0.5)  # a hub says little
    weights = (sparse.diags_array(PULL / np.maximum(weights.sum(axis=1), 1e-12)) @ weights).tocsr()
    size, half = text.shape
    base = text if known is None else text + weights[:, size:] @ unit(known[:, half:].astype(np.float32))
    among, smoothed = weights if known is None else weights[:, :size], text
    for _ in range(ROUNDS):
        smoothed = product(among, smoothed, base)
        unit(smoothed, out=smoothed)
    both = np.empty((size, 2 * half), np.float32)
    np.multiply(text, TEXT_SHARE**0.5, out=both[:, :half])
    np.multiply(smoothed, (1 - TEXT_SHARE) ** 0.5, out=both[:, half:])
    return unit(both, out=both)
