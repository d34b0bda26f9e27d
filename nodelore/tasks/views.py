"""Stored artifacts, as the `View` and `Labels` that methods read."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from nodelore.graph.adjacency import Graph
from nodelore.graph.products import half, single
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import GRAPHS, Arrays, Labels, View
from nodelore.tasks.stage import Work

WIDENED_UP_TO = 1 << 23  # numbers
# Where each part of a View comes from. `graph` is the last of `ingest`, `subgraph` and `holdout` to run.
SOURCES = {
    "keys": "graph:nodes.parquet",
    "text": "graph:texts.parquet",
    "given": "graph:edges.parquet",
    "explanation": "explain:explanations.parquet",
    "vectors": "embed:vectors.safetensors",
    "lexical": "embed:lexical.safetensors",
    "words": "embed:words.safetensors",
    "explained": "embed/explanations:vectors.safetensors",
    "roles": "semantic:roles.safetensors",
    "strong": "grammar:strong.parquet",
    "semantic": "semantic:inform.parquet",
    "hybrid": "semantic:cohesive.parquet",
}


def load_view(work: Work, widen: bool = False) -> View:
    """The whole graph, with whichever of SOURCES the stage declared, and the outputs of an `earlier` step.

    Large vectors stay in half precision, mapped from their files, unless `widen` is set.
    """
    features: dict[str, Any] = {"keys": node_keys(work["keys"]["id"])}
    if "text" in work:
        features["text"] = work["text"]["text"].to_list()
    if "explanation" in work:
        features["explanation"] = work["explanation"]["explanation"].fill_null("").to_list()
    if "words" in work:
        parts = work["words"]
        features["words"] = sparse.csr_array((parts["data"], parts["indices"], parts["indptr"]), tuple(parts["shape"]))
    for name in ("vectors", "lexical", "explained", "roles"):
        if name in work:
            values = work[name]["values"]
            features[name] = single(values) if widen or values.size <= WIDENED_UP_TO else values
    features |= work.get("earlier/outputs") or {}
    size = len(features["keys"])
    return View(size, features, {name: as_graph(work[name], size) for name in GRAPHS if name in work})


def load_labels(work: Work, size: int) -> Labels:
    classes = work["classes"]["class"]
    train, val = (
        class_numbers(work[part], classes, size) if part in work else np.full(size, -1) for part in ("train", "val")
    )
    names = work["names"]["values"][: len(classes)].astype(np.float32) if "names" in work else None
    return Labels(train, val, len(classes), names)


def class_numbers(labels: pl.DataFrame, classes: pl.Series, size: int) -> np.ndarray:
    """Each node's position in `classes`, or -1."""
    numbers = np.full(size, -1)
    known = labels["label"].replace_strict(classes, np.arange(len(classes)), default=-1, return_dtype=pl.Int64)
    numbers[labels["row"].to_numpy()] = known.to_numpy()
    return numbers


def earlier_rows(before: pl.Series, after: pl.Series) -> pl.Series:
    """The row of each id of `after` in `before`, or null."""
    rows = before.to_frame("id").with_row_index("row")
    return after.to_frame("id").join(rows, on="id", how="left", maintain_order="left")["row"]


def as_graph(edges: pl.DataFrame, size: int) -> Graph:
    return Graph(size, edges["source"].to_numpy().astype(np.int64), edges["target"].to_numpy().astype(np.int64))


def edge_table(source: np.ndarray, target: np.ndarray, **columns: Any) -> pl.DataFrame:
    return pl.DataFrame({"source": source.astype(np.uint32), "target": target.astype(np.uint32), **columns})


def halved(arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Per-node arrays for storing: floats in half precision."""
    return {name: half(array) if array.dtype.kind == "f" else array for name, array in arrays.items()}


def probabilities_of(work: Work, prefix: str) -> Arrays:
    """The probabilities in the inputs whose names start with `prefix`, by the rest of the name."""
    return {name.removeprefix(prefix): work[name]["probabilities"] for name in work.refs if name.startswith(prefix)}
