"""The output tables that both `export` and `predict` give."""

import numpy as np
import polars as pl

from nodelore.graph.products import single


def prediction_table(known: pl.DataFrame, probabilities: np.ndarray | None, classes: pl.Series | None) -> pl.DataFrame:
    """`known` has id, label and split."""
    if probabilities is None or classes is None:
        return known.with_columns(predicted=pl.lit(None, pl.String), confidence=pl.lit(None, pl.Float32))
    best = classes.gather(probabilities.argmax(axis=1))
    return known.with_columns(predicted=best, confidence=probabilities.max(axis=1).astype(np.float32))


def probability_table(ids: pl.Series, probabilities: np.ndarray, classes: pl.Series, top: int) -> pl.DataFrame:
    """Each node's `top` likeliest classes, best first."""
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
    values = np.take_along_axis(probabilities, order, axis=1).astype(np.float32)
    nodes = ids.gather(np.repeat(np.arange(len(ids)), order.shape[1]))
    return pl.DataFrame({"id": nodes, "class": classes.gather(order.ravel()), "probability": values.ravel()})


def embedding_table(ids: pl.Series, vectors: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"id": ids, "embedding": pl.Series(single(vectors)).arr.to_list()})


def with_ids(edges: pl.DataFrame, sources: pl.Series, targets: pl.Series) -> pl.DataFrame:
    return edges.with_columns(source=sources.gather(edges["source"]), target=targets.gather(edges["target"]))
