"""JSON, JSON Lines and Python records as tables."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from nodelore.errors import InputError
from nodelore.storage.readers.header import name_columns
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.wording import listing, quote

SPACE = re.compile(r"\s*")


def read_json(name: str, content: bytes, request: Request) -> Table:
    """One document, or one on each line. `content` is UTF-8."""
    if request.wants_links and (frame := _flat_lines(content)) is not None:
        return Table(name, frame)
    try:
        found = list(_documents(content.decode()))
        if len(found) == 1:
            return _from_document(name, found[0][1], request)
        return _from_rows(Table(name, pl.DataFrame(), [line for line, _ in found]), [row for _, row in found], request)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}: line {error.lineno}, column {error.colno} is not JSON ({error.msg}). Mend it, or export it again."
        ) from None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. Give one flat record for each node or link.") from None


def from_records(records: Sequence[dict[Any, Any]]) -> pl.DataFrame:
    """A column of strings, or of lists of strings, for every key. A nested key is spelled `outer.inner`."""
    flat = [dict(_flattened(record)) for record in records]
    keys = dict.fromkeys(key for record in flat for key in record)
    if len(keys) * len(flat) > max(10**6, 100 * sum(map(len, flat))):
        raise InputError(f"The records have {len(keys):,} different fields, and share few. Leave out the unused ones.")
    return pl.DataFrame([column_of(key, [record.get(key) for record in flat]) for key in keys])


def column_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values of mixed types as strings, by the rule for ids."""
    if not any(isinstance(value, list | tuple | set) for value in values):
        return pl.Series(name, [_string(value) for value in values], pl.String)
    lists = (sorted(v, key=str) if isinstance(v, set) else v if isinstance(v, list | tuple) else [v] for v in values)
    return pl.Series(name, [[_string(item) for item in items] for items in lists], pl.List(pl.String)).list.drop_nulls()


def _string(value: Any) -> str | None:
    if isinstance(value, str):  # half an emoji, left by an export that cut the text, is not valid Unicode
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _flattened(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{_string(key)}", value


def _flat_lines(content: bytes) -> pl.DataFrame | None:
    """The fast path for long lists of links: one record a line, holding only strings and whole numbers."""
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(content, infer_schema_length=None)
        if frame.height > 1 and sum(kind in (pl.String, pl.Int64) for kind in frame.dtypes) >= 2:
            return frame
    return None


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Each document, with the line that it starts on. A fraction keeps its digits: 2301.10 is not 2301.1."""
    decoder = json.JSONDecoder(parse_float=lambda digits: re.sub(r"\.0+$", "", digits), parse_int=str, strict=False)
    line, start, end = 1, 0, 0
    while (gap := SPACE.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        document, end = decoder.raw_decode(text, start)
        yield line, document


def _from_document(name: str, document: Any, request: Request) -> Table:
    table = Table(name, pl.DataFrame())
    if not isinstance(document, dict):
        return _from_rows(table, document if isinstance(document, list) else [document], request)
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):  # pandas' "split"
        return _from_rows(table, [document["columns"], *document["data"]], request)
    lists = [key for key, rows in document.items() if isinstance(rows, list) and rows and type(rows[0]) in (dict, list)]
    if lists and not any(isinstance(document.get(key), str) for key in ("id", "text")):
        named = [key for key in lists if key in (("edges", "links") if request.wants_links else ("nodes",))] or lists
        if len(named) > 1:
            raise table.error(f'it holds several lists: {listing(named)}. Call them "nodes" and "edges".')
        if not request.wants_links and not request.settings.edges and {"edges", "links"} & set(lists):
            table.note(f"read only {quote(named[0])}. To use its links, give the file again as the edges.")
        return _from_rows(table, document[named[0]], request)
    if values and all(isinstance(value, list) for value in values) and len(set(map(len, values))) == 1:
        rows = [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    elif values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in values[0]):  # pandas' default: column, then row number
            rows = [{column: cells.get(row) for column, cells in document.items()} for row in values[0]]
        else:
            rows = [{"id": key, **record} for key, record in document.items()]
    else:
        rows = [document]
    return _from_rows(table, rows, request)


def _from_rows(table: Table, rows: list[Any], request: Request) -> Table:
    if rows and all(isinstance(row, list) for row in rows):
        grid = from_records([dict(enumerate(map(_string, row))) for row in rows])
        return name_columns(Table(table.name, grid, table.numbers, table.notes), request)
    for at, row in enumerate(rows):
        if not isinstance(row, dict):
            raise table.error(f"row {table.number(at)} is {quote(row)}. Give each row as an object with named fields.")
    table.frame = from_records(rows)
    return table
