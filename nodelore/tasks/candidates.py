"""The `semantic/candidates` stage: every given edge and each node's nearest texts, with their cosines."""

import numpy as np
import polars as pl

from nodelore.graph.adjacency import Graph
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import edge_table, load_view
from nodelore.text.neighbours import nearest

CHUNK = 1 << 14


def run(work: Work, count: int) -> Output:
    view = load_view(work)
    vectors = view.features["vectors"]
    cosines, rows = nearest(vectors, vectors, count + 1)
    cosines[rows == np.arange(view.size)[:, None]] = 0
    return Output({"pairs.parquet": pair_table(view.graphs["given"], *proposals(cosines, rows, count), vectors)})


def proposals(cosines: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's first `count` neighbours that resemble it at all, as (query, neighbour) pairs."""
    alike = cosines > 0
    kept = alike & (alike.cumsum(axis=1) <= count)
    return kept.nonzero()[0], rows[kept]


def pair_table(given: Graph, source: np.ndarray, target: np.ndarray, vectors: np.ndarray) -> pl.DataFrame:
    pairs = (
        edge_table(given.source, given.target, given=np.ones(len(given.source), bool))
        .join(edge_table(source, target, near=np.ones(len(source), bool)), ["source", "target"], "full", coalesce=True)
        .fill_null(False)
        .sort("source", "target")
    )
    cosines = np.empty(len(pairs), np.float32)
    for start in range(0, len(pairs), CHUNK):
        ends = (vectors[pairs[end][start : start + CHUNK].to_numpy()] for end in ("source", "target"))
        cosines[start : start + CHUNK] = np.einsum("pd,pd->p", *ends)
    return pairs.with_columns(cosine=cosines)
