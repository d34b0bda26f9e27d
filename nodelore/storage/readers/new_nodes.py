"""The nodes to score with a trained model. The cost depends on them alone, not on how many nodes are known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.storage.readers.cells import as_ids, as_text
from nodelore.storage.readers.columns import Columns, describe, edge_columns, matching
from nodelore.storage.readers.links import distinct_pairs, link_keys
from nodelore.storage.readers.loading import load
from nodelore.storage.readers.matching import find_rows, neighbour_pairs
from nodelore.storage.readers.nodes import cut_texts, id_column, merge_repeats, read_ids, read_texts
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.wording import count, listing, quote


@dataclass(frozen=True)
class NewNodes:
    ids: pl.Series
    texts: pl.Series
    labels: pl.Series  # as given, or null
    source: np.ndarray  # new node i is i, and known row r is len(ids) + r
    target: np.ndarray
    notes: list[str]


def read_new(
    nodes: str | pl.DataFrame,
    edges: str | pl.DataFrame | None,
    columns: Columns,
    known_ids: Mapping[str, int],
    settings: DataSettings | None = None,
    known_texts: pl.Series | None = None,
) -> NewNodes:
    """`columns` are the training run's. `settings` may name a sheet, an encoding or the length to cut texts to."""
    names = {role: columns.get(role) for role in ("id", "source", "target")}
    settings = replace(settings or DataSettings(), text=tuple(columns["text"]), **names)  # type: ignore[arg-type]
    table = load(nodes, Request(settings))
    used = _reused(table, columns)
    roles = [describe(table, used)]
    ids = read_ids(table, used["id"])
    if known_texts is not None:
        _refuse_row_numbers(table, ids, used, known_ids, known_texts)
    new = _new_rows(table, ids, used, known_ids, settings)
    places = {name: row for row, name in enumerate(new["id"])}

    def place(name: str | None) -> int:
        if name in places:
            return places[name]
        return len(places) + known_ids[name] if name is not None and name in known_ids else -1

    def lookup(values: pl.Series) -> np.ndarray:
        return np.fromiter(map(place, as_ids(values)), np.int64, len(values))

    links, keys = table, [np.empty(0, "<u8")]
    if used["neighbours"]:
        source, target = neighbour_pairs(ids, table.frame[used["neighbours"]], lookup)
        keys.append(link_keys(table, source, target, lookup, allow_unknown=True))
    if edges is not None:
        links = load(edges, Request(settings, is_id=lambda cell: find_rows(pl.Series([cell]), lookup)[0] >= 0))
        if links.frame.width:
            trained = [columns.get("source"), columns.get("target")]
            ends = edge_columns(links, *(trained if all(n and matching(links, n) for n in trained) else [None, None]))
            roles.append(describe(links, ends))
            source, target = (id_column(links, column) for column in ends.values())
            keys.append(link_keys(links, source, target, lookup, allow_unknown=True))
    every = np.concatenate(keys)
    start, end = distinct_pairs(links, every[every.view("<u4").reshape(-1, 2).min(axis=1) < len(places)])
    if places and not len(start) and (columns.get("source") or columns.get("neighbours")):
        links.note("no link reaches a new node, so they are predicted from their text and from similar texts.")
    notes = roles + table.notes + (links.notes if links is not table else [])
    return NewNodes(new["id"], new["text"], new["label"], start.astype(np.int64), end.astype(np.int64), notes)


def _reused(table: Table, columns: Columns) -> Columns:
    """The training run's columns, as this table spells them. Only the id and the text must be there."""

    def find(name: str | None) -> str | None:
        return next(iter(matching(table, name)), None) if name else None

    for role, name in [("id", columns["id"]), *(("text", name) for name in columns["text"])]:
        if not find(name):
            raise table.error(
                f"there is no column {quote(name)}, which the model reads as {role}. "
                f"Its columns are {listing(table.frame.columns, 30)}: add or rename one."
            )
    optional = {role: find(columns.get(role)) for role in ("label", "neighbours")}
    return {"id": find(columns["id"]), "text": [find(name) for name in columns["text"]], **optional}


def _refuse_row_numbers(
    table: Table, ids: pl.Series, used: Columns, known_ids: Mapping[str, int], texts: pl.Series
) -> None:
    """A fresh table numbered from the top, as pandas does it, would have its rows skipped as known nodes."""
    if (
        len(ids)
        and ids[0] in known_ids
        and any(ids.to_list() == [str(first + at) for at in range(len(ids))] for first in (0, 1))
    ):
        pairs = zip(ids, read_texts(table, used["text"]), strict=True)
        if np.mean([text != texts[known_ids[name]] for name, text in pairs if name in known_ids]) > 0.5:
            raise table.error("its ids are row numbers that known nodes with other texts have. Give new nodes new ids.")


def _new_rows(
    table: Table, ids: pl.Series, used: Columns, known_ids: Mapping[str, int], settings: DataSettings
) -> pl.DataFrame:
    labels = as_text(table.frame[used["label"]], ", ") if used["label"] else ids.clear(len(ids))
    nodes = pl.DataFrame({"id": ids, "text": read_texts(table, used["text"]), "label": labels})
    known = pl.Series([name in known_ids for name in ids], dtype=pl.Boolean)
    if known.any():
        table.note(f"skipped {count(int(known.sum()), 'node')} that the model knows: {listing(ids.filter(known))}.")
        table = replace(table)  # shares the notes, and leaves every row for the neighbours column
        table.keep(~known)
        nodes = nodes.filter(~known)
    return cut_texts(table, merge_repeats(table, nodes, nodes[:, ["text"]]), settings.text_characters)
