"""The columns of every table in the store, by the table's name. Writing checks them."""

import polars as pl

Columns = dict[str, pl.DataType | type[pl.DataType]]

RELATION: Columns = {
    "kind": pl.String,
    "jaccard": pl.Float32,
    "strength": pl.String,
    "ami": pl.Float32,
    "relation": pl.String,
    "hybrid_score": pl.Float32,
}

SCHEMAS: dict[str, Columns] = {
    # Per-node tables have one row for each node, in the order of `nodes`. Edges name those rows.
    "nodes": {"id": pl.String},
    "texts": {"text": pl.String},
    "edges": {"source": pl.UInt32, "target": pl.UInt32},
    "labels": {"label": pl.String, "split": pl.String, "time": pl.Float64, "group": pl.String},
    # holdout
    "val_links": {"source": pl.UInt32, "target": pl.UInt32},
    "test_links": {"source": pl.UInt32, "target": pl.UInt32},
    # split
    "parts": {"split": pl.String},
    "classes": {"class": pl.String},
    "first_classes": {"class": pl.String},
    "train": {"row": pl.UInt32, "label": pl.String},
    "val": {"row": pl.UInt32, "label": pl.String},
    "test": {"row": pl.UInt32, "label": pl.String},
    "final": {"row": pl.UInt32, "label": pl.String},
    # explain
    "explanations": {"explanation": pl.String, "status": pl.String},
    "glossary": {"term": pl.String, "definition": pl.String},
    # embed
    "vocabulary": {"term": pl.String, "idf": pl.Float32},
    # links
    "links": {"source": pl.UInt32, "target": pl.UInt32, "score": pl.Float32},
    # grammar
    "centrality": {"degree": pl.UInt32, "betweenness": pl.Float32, "role": pl.String},
    "strong": {"source": pl.UInt32, "target": pl.UInt32},
    "walks": {"rows": pl.List(pl.UInt32), "tags": pl.List(pl.String), "pattern": pl.String},
    # semantic
    "pairs": {"source": pl.UInt32, "target": pl.UInt32, "given": pl.Boolean, "near": pl.Boolean, "cosine": pl.Float32},
    "ami": {"ami": pl.Float32, "sampled": pl.Boolean},
    "relations": {"source": pl.UInt32, "target": pl.UInt32, **RELATION},
    "inform": {"source": pl.UInt32, "target": pl.UInt32},
    "cohesive": {"source": pl.UInt32, "target": pl.UInt32},
    "hybrid": {"hybrid_score": pl.Float32},
    # export: the output folder, where ids stand for rows
    "predictions": dict.fromkeys(["id", "label", "split", "predicted"], pl.String) | {"confidence": pl.Float32},
    "probabilities": {"id": pl.String, "class": pl.String, "probability": pl.Float32},
    "changed": {"id": pl.String, "change": pl.String},
    "embeddings": {"id": pl.String, "embedding": pl.List(pl.Float32)},
    "missing_links": {"source": pl.String, "target": pl.String, "score": pl.Float32},
    "suspect_labels": {"id": pl.String, "label": pl.String, "predicted": pl.String, "score": pl.Float32},
    "annotations/explanations": {"id": pl.String, "explanation": pl.String, "status": pl.String},
    "annotations/nodes": {
        "id": pl.String,
        "degree": pl.UInt32,
        "betweenness": pl.Float32,
        "role": pl.String,
        "hybrid_score": pl.Float32,
    },
    "annotations/edges": {"source": pl.String, "target": pl.String, **RELATION},
    "annotations/walks": {"walk": pl.List(pl.String), "tags": pl.List(pl.String), "pattern": pl.String},
}


def check_schema(name: str, table: pl.DataFrame) -> None:
    if table.schema != pl.Schema(SCHEMAS[name]):
        raise TypeError(f"The table {name!r} has columns {dict(table.schema)}, not {SCHEMAS[name]}.")
