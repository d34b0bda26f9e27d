"""The map of the embeddings: a sample of nodes, placed and coloured."""

from typing import Any

import numpy as np
import polars as pl

from nodelore.report.layout import lay_out

SAMPLE = 3_000
COLOURS = 12  # as many as a reader can tell apart; style.css has them


def atlas(predictions: pl.DataFrame, embedding: np.ndarray) -> dict[str, Any]:
    """Points and a legend. A node counts under its label, or else its prediction; the largest classes get a colour."""
    named = predictions.select("id", "text", name=pl.coalesce("label", "predicted"))
    sizes = (
        named.drop_nulls("name").group_by("name").agg(nodes=pl.len()).sort("nodes", "name", descending=[True, False])
    )
    legend = sizes.head(COLOURS).with_row_index("colour")
    rows = np.random.default_rng(0).permutation(len(named))[:SAMPLE]
    x, y = lay_out(embedding[rows]).T
    points = named[rows].with_columns(x=x, y=y).join(legend.drop("nodes"), on="name", how="left", maintain_order="left")
    return {
        "points": points.sort(pl.col("colour").is_not_null(), maintain_order=True).to_dicts(),  # grey underneath
        "legend": legend.to_dicts(),
        "other_classes": len(sizes) - len(legend),
        "other_nodes": len(named) - legend["nodes"].sum(),
    }
