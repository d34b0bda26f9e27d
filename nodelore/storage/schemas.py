"""The columns of every table in the store, by the table's name. Writing checks them."""

import polars as pl

Columns = dict[str, pl.DataType | type[pl.DataType]]

SCHEMAS: dict[str, Columns] = {
    # Per-node tables have one row for each node, in the order of `nodes`. Edges name those rows.
    "nodes": {"id": pl.String},
    "texts": {"text": pl.String},
    "edges": {"source": pl.UInt32, "target": pl.UInt32},
    "labels": {"label": pl.String, "split": pl.String, "time": pl.Float64, "group": pl.String},
    # split
    "parts": {"split": pl.String},
    "classes": {"class": pl.String},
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
}


def check_schema(name: str, table: pl.DataFrame) -> None:
    if table.schema != pl.Schema(SCHEMAS[name]):
        raise TypeError(f"The table {name!r} has columns {dict(table.schema)}, not {SCHEMAS[name]}.")
