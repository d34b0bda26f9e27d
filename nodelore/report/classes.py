"""How each class fares on the test nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

MATRIX = 60  # the most rows that a confusion matrix can show legibly
MIX_UPS = 8


@dataclass(frozen=True)
class Confusion:
    names: list[str]
    counts: np.ndarray  # [given, predicted]; where classes are `folded`, they share one more row and column
    folded: int


def class_scores(test: pl.DataFrame) -> pl.DataFrame:
    """Name, nodes, recall, precision (null if never predicted) and f1 of each class, the largest first."""
    right = (pl.col("label") == pl.col("predicted")).sum()
    given = test.group_by(name="label").agg(nodes=pl.len(), right=right)
    predicted = test.group_by(name="predicted").agg(claimed=pl.len())
    hits, nodes, claimed = pl.col("right"), pl.col("nodes"), pl.col("claimed")
    return (
        given.join(predicted, on="name", how="full", coalesce=True)
        .fill_null(0)
        .select("name", "nodes", recall=hits / nodes, precision=hits / claimed, f1=2 * hits / (nodes + claimed))
        .fill_nan(None)
        .sort("nodes", "name", descending=[True, False])
    )


def confusion(test: pl.DataFrame, names: pl.Series) -> Confusion:
    shown = names if len(names) <= MATRIX else names[: MATRIX - 1]
    size = min(len(names), MATRIX)
    given, predicted = (
        test[column].replace_strict(shown, np.arange(len(shown)), default=len(shown), return_dtype=pl.Int64).to_numpy()
        for column in ("label", "predicted")
    )
    counts = np.bincount(given * size + predicted, minlength=size * size).reshape(size, size)
    return Confusion(shown.to_list(), counts, len(names) - len(shown))


def mix_ups(test: pl.DataFrame) -> list[dict[str, Any]]:
    """The commonest mistakes: label, predicted, nodes, and their share of the label's nodes."""
    return (
        test.group_by("label", "predicted")
        .agg(nodes=pl.len())
        .with_columns(share=pl.col("nodes") / pl.col("nodes").sum().over("label"))
        .filter(pl.col("label") != pl.col("predicted"))
        .sort("nodes", "label", "predicted", descending=[True, False, False])
        .head(MIX_UPS)
        .to_dicts()
    )
