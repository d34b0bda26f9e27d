"""The matchers that learn nothing from the examples."""

import numpy as np

from nodelore.graph.links.embedding import unit
from nodelore.graph.products import single
from nodelore.models.contract import Context, Examples, Vectors, View
from nodelore.models.frozen.content import fit_content
from nodelore.models.frozen.hops import convolution, smoothed, smoothed_content


def bm25(view: View, examples: Examples, settings: None, context: Context) -> tuple[Vectors, Vectors]:
    """A node's text is the query, and the answers' texts are the documents."""
    from nodelore.text.bm25 import bm25_vectors

    return bm25_vectors(view.features["text"], examples.names or view.features["text"])


def text(view: View, examples: Examples, settings: None, context: Context) -> tuple[Vectors, Vectors]:
    """The cosine of the frozen encoder's vectors."""
    vectors = np.asarray(view.features["vectors"], np.float32)
    return vectors, vectors if examples.name_vectors is None else examples.name_vectors


def smooth(view: View, examples: Examples, settings: None, context: Context) -> tuple[Vectors, Vectors]:
    """The cosine of centred content, smoothed over the links. A name is compared with smoothed sentence vectors."""
    if examples.name_vectors is not None:
        return smoothed_vectors(view), examples.name_vectors
    vectors = unit(single(smoothed_content(view, fit_content(view), np.arange(view.size))))
    return vectors, vectors


def smoothed_vectors(view: View) -> np.ndarray:
    return unit(smoothed(view, convolution(view), np.asarray(view.features["vectors"], np.float32)))
