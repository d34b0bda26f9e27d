"""From the user's tables to a checked graph."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.storage.readers.cells import as_text
from nodelore.storage.readers.columns import Columns, describe, edge_columns, node_columns
from nodelore.storage.readers.labels import read_labels
from nodelore.storage.readers.links import distinct_pairs, link_keys
from nodelore.storage.readers.loading import Source, load
from nodelore.storage.readers.matching import IdIndex, find_rows, neighbour_pairs
from nodelore.storage.readers.nodes import cut_texts, id_column, merge_repeats, read_ids, read_texts
from nodelore.storage.readers.parts import read_parts
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.times import read_times
from nodelore.storage.readers.wording import count, listing, quote


@dataclass(frozen=True)
class CheckedGraph:
    nodes: pl.DataFrame  # id, text, label, split, time, group
    edges: pl.DataFrame  # source, target: rows of `nodes`
    columns: Columns
    notes: list[str]


def read_graph(nodes: Source, edges: Source | None, settings: DataSettings) -> CheckedGraph:
    table = load(nodes, Request(settings))
    if table.frame.is_empty():
        raise table.error("the table is empty. Give one row for each node, under a header.")
    columns = node_columns(table, settings, has_edges=edges is not None)
    roles = [describe(table, columns)]
    ids = read_ids(table, columns["id"])
    checked = _read_nodes(table, ids, columns, settings)

    index, keys = IdIndex(checked["id"]), [np.empty(0, "<u8")]
    links, ends = table, {"source": None, "target": None}
    if columns["neighbours"]:
        source, target = neighbour_pairs(ids, table.frame[columns["neighbours"]], index)
        keys.append(link_keys(table, source, target, index, settings.allow_unknown_ids))
    if edges is not None:
        links = load(edges, Request(settings, is_id=lambda cell: find_rows(pl.Series([cell]), index)[0] >= 0))
        if links.frame.width:
            ends = edge_columns(links, settings.source, settings.target)
            roles.append(describe(links, ends))
            source, target = (id_column(links, str(column)) for column in ends.values())
            keys.append(link_keys(links, source, target, index, settings.allow_unknown_ids))
    start, end = distinct_pairs(links, np.concatenate(keys))
    _note_isolated(links, checked["id"], start, end)
    notes = roles + table.notes + (links.notes if links is not table else [])
    return CheckedGraph(checked, pl.DataFrame({"source": start, "target": end}), columns | ends, notes)


def _read_nodes(table: Table, ids: pl.Series, columns: Columns, settings: DataSettings) -> pl.DataFrame:
    blank = pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    parts = read_parts(table, columns["split"]) if columns["split"] else blank
    tested = parts.eq_missing("test")
    nodes = pl.DataFrame(
        {
            "id": ids,
            "text": read_texts(table, columns["text"]),
            "label": read_labels(table, columns["label"], tested, settings) if columns["label"] else blank,
            "split": parts,
            "time": read_times(table, columns["time"], settings.time_format) if columns["time"] else blank,
            "group": as_text(table.frame[columns["group"]]) if columns["group"] else blank,
        }
    ).cast({"time": pl.Float64})
    if not (nodes["text"] != "").any():
        raise table.error(f"there is no text in {listing(columns['text'])}. Pick another column with --text.")
    if not columns["label"]:
        table.note("no column is used as the label. To learn classes, name one with --label.")
    elif not nodes["label"].count():
        table.note(f"no node has a label in {quote(columns['label'])}.")
    compared = nodes.select("text", "split", pl.when(~tested).then("label"), "time", "group")
    nodes = cut_texts(table, merge_repeats(table, nodes, compared), settings.text_characters)
    _note_twins(table, nodes)
    return nodes


def _note_twins(table: Table, nodes: pl.DataFrame) -> None:
    trained = nodes.filter(pl.col("split") == "train", pl.col("text") != "")
    twins = nodes.filter(pl.col("split") == "test").join(trained, on="text", how="semi", maintain_order="left")["id"]
    if len(twins):
        table.note(
            f"{count(len(twins), 'test node')} with the same text as a training node, "
            f"which flatters the score: {listing(twins)}."
        )


def _note_isolated(table: Table, ids: pl.Series, source: np.ndarray, target: np.ndarray) -> None:
    alone = np.ones(len(ids), bool)
    alone[source] = alone[target] = False
    if alone.all():
        table.note("there are no links, so nodes are predicted from their text and from similar texts.")
    elif alone.any():
        table.note(f"no links for {count(int(alone.sum()), 'node')}, kept as isolated: {listing(ids.filter(alone))}.")
