"""Nearest neighbours by cosine, with FAISS."""

import numpy as np


def nearest(queries: np.ndarray, corpus: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For unit vectors [Q, D] and [N, D], each query's best cosines and their rows: [Q, min(k, N)] each, best first."""
    import faiss

    queries, corpus = (np.ascontiguousarray(vectors, np.float32) for vectors in (queries, corpus))
    return faiss.knn(queries, corpus, min(k, len(corpus)), metric=faiss.METRIC_INNER_PRODUCT)
