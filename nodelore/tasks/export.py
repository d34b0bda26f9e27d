"""The `export` stage: every file of the output folder but config.yaml and summary.json, which belong to a run."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nodelore.configs.settings import ExportSettings
from nodelore.graph.parallel import slices
from nodelore.storage.model_folder import describe_model
from nodelore.storage.schemas import SCHEMAS
from nodelore.storage.writers import safe_csv
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.summary import findings
from nodelore.tasks.suspects import suspect_labels
from nodelore.tasks.tables import embedding_table, prediction_table, probability_table, with_ids

# A table's name in the store says its schema, and the store's `links` has rows where the output's has ids.
PUBLISHED_AS = {"missing_links.parquet": "links.parquet"}
NODES, ROWS = 1 << 14, 1 << 18  # in each part of a large table: of wide rows, and of narrow ones


def annotations(work: Work) -> Output:
    """The output of `annotate`."""
    tables = _annotation_tables(work, work["nodes"]["id"], work["vectors"]["values"])
    return Output({f"{name}.parquet": table for name, table in tables.items()})


def run(work: Work, settings: ExportSettings, recipe: dict[str, Any]) -> Output:
    """`recipe` holds the settings that new nodes are scored with."""
    return _results(work, settings, describe_model(work.history, recipe))


def updated(work: Work, settings: ExportSettings) -> Output:
    """The output of `update`, whose model is an earlier run's."""
    files = work.history["trained/export"].files
    model = {name.removeprefix("model/"): ref for name, ref in files.items() if name.startswith("model/")}
    description, measured = (work.store.load(files[name]) for name in ("model/model.json", "predictions.parquet"))
    output = _results(work, settings, model | {"model.json": description}, measured=measured)
    return replace(output, files={**output.files, "changed.parquet": work.refs["changed"]})


def _results(work: Work, settings: ExportSettings, model: dict[str, Any], **reported: pl.DataFrame) -> Output:
    from nodelore.report import render

    ids, embedding = work["nodes"]["id"], work["embeddings"]["embedding"]
    classes = work["classes"]["class"] if "classes" in work else None
    values = work["delivered"]["probabilities"] if "delivered" in work else None
    predictions = prediction_table(
        pl.DataFrame([ids, work["labels"]["label"], work["parts"]["split"]]), values, classes
    )
    tables = _annotation_tables(work, ids, embedding) | {
        "predictions": predictions,
        "missing_links": with_ids(work["links"], ids, ids),
        **{name: pl.DataFrame(schema=SCHEMAS[name]) for name in ("probabilities", "suspect_labels")},
    }
    if values is not None and classes is not None:
        top = settings.top_classes
        tables["probabilities"] = _parts(
            len(ids), NODES, lambda at: probability_table(ids[at], values[at], classes, top)
        )
        tables["suspect_labels"] = suspect_labels(predictions, values, work["first_classes"]["class"])

    shown = reported | {
        "predictions": predictions.hstack(work["texts"]),
        "suspect_labels": tables["suspect_labels"],
        "links": tables["missing_links"],
        "nodes": tables["annotations/nodes"],
    }
    summary = findings(work.history) | {name: model["model.json"][name] for name in ("model_id", "preset")}
    files = {f"{name}.parquet": table for name, table in tables.items()}
    others = {"predictions.csv": safe_csv(predictions), "report.html": render(summary, shown, embedding)}
    return Output(
        files | others | {f"model/{name}": file for name, file in model.items()}, {"model_id": summary["model_id"]}
    )


def _annotation_tables(work: Work, ids: pl.Series, vectors: np.ndarray) -> dict[str, Any]:
    nodes, walks, relations = ids.to_frame(), work["walks"], work["relations"]
    unexplained = nodes.with_columns(explanation=pl.lit(None, pl.String), status=pl.lit("off"))

    def named(at: slice) -> pl.DataFrame:
        steps = walks[at].select("rows").with_row_index().explode("rows")
        walk = steps.with_columns(walk=ids.gather(steps["rows"])).group_by("index", maintain_order=True).agg("walk")
        return walk.select("walk").hstack(walks[at].drop("rows"))

    return {
        "embeddings": _parts(len(ids), NODES, lambda at: embedding_table(ids[at], vectors[at])),
        "annotations/explanations": nodes.hstack(work["explanations"]) if "explanations" in work else unexplained,
        "annotations/nodes": nodes.hstack(work["centrality"]).hstack(work["hybrid"]),
        "annotations/edges": _parts(len(relations), ROWS, lambda at: with_ids(relations[at], ids, ids)),
        "annotations/walks": _parts(len(walks), ROWS, named),
    }


def _parts(size: int, step: int, part: Callable[[slice], pl.DataFrame]) -> pl.DataFrame | Iterator[pl.DataFrame]:
    """A table, which is built as it is written if it is large."""
    return part(slice(None)) if size <= step else map(part, slices(size, step))
