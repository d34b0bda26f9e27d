"""Which labels are likely to be wrong, by Bayes' rule on their out-of-sample probabilities."""

import numpy as np
import polars as pl

from nodelore.models.contract import class_sizes
from nodelore.tasks.views import class_numbers

MISTAKEN = 0.05  # the share of labels that are taken to be wrong beforehand


def suspect_labels(predictions: pl.DataFrame, probabilities: np.ndarray, classes: pl.Series) -> pl.DataFrame:
    """Nodes that were predicted otherwise than labelled, by the probability that their label is wrong.

    `classes` are those that every scoring model knew. No other can be judged, nor can a class's only example.
    """
    given = class_numbers(predictions.with_row_index("row").drop_nulls("label"), classes, len(predictions))
    sizes = class_sizes(given, len(classes))
    # A slip of the hand picks any class, and a confusion picks a common one. This lies between the two.
    wrong = MISTAKEN * np.sqrt(sizes[given]) / max(np.sqrt(sizes).sum(), 1)
    right = (1 - MISTAKEN) * probabilities[np.arange(len(given)), given]
    return (
        predictions.with_columns(score=(wrong / np.maximum(wrong + right, 1e-12)).astype(np.float32))
        .filter((given >= 0) & (sizes[given] > 1), pl.col("label") != pl.col("predicted"))
        .sort("score", descending=True, maintain_order=True)
        .select("id", "label", "predicted", "score")
    )
