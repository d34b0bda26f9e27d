"""The tables and graphs that Python users pass. pandas and networkx are imported only by those who have them."""

import os
from typing import Any

import polars as pl

from nodelore.errors import InputError
from nodelore.storage.readers.cells import as_ids
from nodelore.storage.readers.header import distinct_names
from nodelore.storage.readers.names import TIERS, in_tier
from nodelore.storage.readers.records import column_of, from_records

Source = str | pl.DataFrame


def to_tables(nodes: Any, edges: Any = None) -> tuple[Source, Source | None]:
    """Paths as strings, and everything else as polars frames. A networkx graph gives both tables."""
    if not _comes_from(nodes, "networkx"):
        return _to_table(nodes, "nodes"), None if edges is None else _to_table(edges, "edges")
    if edges is not None:
        raise InputError("A networkx graph brings its own edges. Pass the graph alone, or two tables.")
    if not hasattr(nodes, "adj"):
        raise InputError(f"nodes has the type {type(nodes).__name__}. Pass the networkx graph itself.")
    records = [{**attributes, "id": _key(node)} for node, attributes in nodes.nodes(data=True)]
    pairs = list(nodes.edges())
    pairs += [] if nodes.is_directed() else [pair[::-1] for pair in pairs]
    ends = [column_of(role, [_key(pair[at]) for pair in pairs]) for at, role in enumerate(("source", "target"))]
    return from_records(records), pl.DataFrame(ends)


def _to_table(value: Any, role: str) -> Source:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, pl.DataFrame | pl.LazyFrame):
        return value if isinstance(value, pl.DataFrame) else value.collect()
    if _comes_from(value, "pandas") and hasattr(value, "columns"):
        return _from_pandas(value, role)
    if hasattr(value, "__arrow_c_stream__") and not _comes_from(value, "pandas"):  # a pandas Series is no table
        return pl.DataFrame(value)
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return from_records(value)
    if (
        role == "edges"
        and isinstance(value, list)
        and all(type(row) in (tuple, list) and len(row) == 2 for row in value)
    ):
        return from_records([{"source": source, "target": target} for source, target in value])
    rows = "(source, target) pairs" if role == "edges" else 'dicts such as {"id": ..., "text": ...}'
    raise InputError(
        f"{role} has the type {type(value).__name__}. Pass a path; a polars, pandas or Arrow table; a list of {rows}; "
        "or a networkx graph alone."
    )


def _from_pandas(frame: Any, role: str) -> pl.DataFrame:
    """A named index is a column. An unnamed one is the ids, if no column looks like them."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        return _converted(frame.reset_index(allow_duplicates=True))
    if role == "edges" or any(in_tier(str(name), tier) for name in frame.columns for tier in TIERS["id"][:-1]):
        return _converted(frame)
    index, *columns = _converted(frame.reset_index(names="id"))
    return pl.DataFrame(columns if any(_rivals(column, index) for column in columns) else [index, *columns])


def _rivals(column: pl.Series, index: pl.Series) -> bool:
    """Whether links that mean the column, such as keys counted from 1, would seem to fit the index too."""
    if not all(part.dtype.is_numeric() or part.dtype == pl.String for part in (column, index)):
        return False
    keys, ids = as_ids(column), as_ids(index)
    return keys.is_unique().all() and not keys.equals(ids) and 2 * keys.is_in(ids.implode()).sum() > len(ids)


def _converted(frame: Any) -> pl.DataFrame:
    columns = []
    for name, (_, cells) in zip(distinct_names(list(map(str, frame.columns))), frame.items(), strict=True):
        if cells.dtype == object:  # may mix numbers, text and lists, which Arrow refuses
            values = cells.where(cells.notna(), None)
            columns.append(column_of(name, [cell.tolist() if hasattr(cell, "tolist") else cell for cell in values]))
        else:
            columns.append(pl.from_pandas(cells.to_frame(name)).to_series())
    return pl.DataFrame(columns)


def _key(node: Any) -> Any:
    return str(node) if isinstance(node, tuple) else node


def _comes_from(value: Any, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)
