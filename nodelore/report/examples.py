"""The rows that the report shows of the big tables, each with its nodes' text."""

from typing import Any

import numpy as np
import polars as pl

from nodelore.report.trust import scored

ROWS = 10
HUBS = 5

Rows = list[dict[str, Any]]


def sample_predictions(predictions: pl.DataFrame) -> Rows:
    """Evenly spaced from the most to the least confident: unlabelled nodes if any, else test nodes, else any."""
    predicted = predictions.drop_nulls("predicted")
    for pool in (predicted.filter(pl.col("label").is_null()), scored(predicted, "test"), predicted):
        if len(pool):
            ranks = np.linspace(0, len(pool) - 1, min(ROWS, len(pool))).round().astype(int)
            return pool.sort("confidence", descending=True, maintain_order=True)[ranks].to_dicts()
    return []


def suspects(suspect_labels: pl.DataFrame, predictions: pl.DataFrame) -> Rows:
    return _with_text(suspect_labels.head(ROWS), "id", predictions).to_dicts() if len(suspect_labels) else []


def suggested_links(links: pl.DataFrame, predictions: pl.DataFrame) -> Rows:
    """The best links, no node twice: otherwise one hub would fill the table."""
    if links.is_empty():
        return []
    best = links[np.argsort(-links["score"].to_numpy(), kind="stable")]
    chosen: list[pl.DataFrame] = []
    while len(chosen) < ROWS and len(best):
        chosen.append(best.head(1))
        ends = [best["source"][0], best["target"][0]]
        best = best.filter(~pl.col("source").is_in(ends) & ~pl.col("target").is_in(ends))
    return _with_text(_with_text(pl.concat(chosen), "source", predictions), "target", predictions).to_dicts()


def hubs(nodes: pl.DataFrame, predictions: pl.DataFrame) -> Rows:
    best = nodes.filter(pl.col("degree") > 0).sort("degree", descending=True, maintain_order=True).head(HUBS)
    return _with_text(best, "id", predictions).to_dicts()


def _with_text(table: pl.DataFrame, column: str, predictions: pl.DataFrame) -> pl.DataFrame:
    texts = predictions.select(pl.col("id").alias(column), pl.col("text").alias(f"{column}_text"))
    return table.join(texts, on=column, how="left", maintain_order="left")
