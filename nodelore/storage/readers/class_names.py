"""A list of class names: a text file with one on each line, a table's column, or a Python sequence."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.cells import as_text
from nodelore.storage.readers.columns import matching
from nodelore.storage.readers.decoding import to_utf8
from nodelore.storage.readers.files import find_files
from nodelore.storage.readers.loading import load
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.unpacking import read_bytes
from nodelore.storage.readers.wording import count, listing, quote

HEADERS = ("name", "class", "label", "category", "text")


def read_class_names(
    source: str | Path | Iterable[str], column: str | None, settings: DataSettings
) -> tuple[pl.Series, list[str]]:
    """The distinct names in their order, and notes on what was read."""
    if isinstance(source, str | Path):
        table = _from_file(str(Path(source).expanduser()) if "://" not in str(source) else str(source), settings)
    elif isinstance(source, pl.DataFrame):
        table = Table("names", source)
    else:
        listed = list(source) if isinstance(source, Iterable) and not hasattr(source, "columns") else [source]
        if not all(name is None or isinstance(name, str) for name in listed):
            raise InputError("Give the names as a list of strings, a polars table, or the path of a file.")
        table = Table("names", pl.DataFrame({"name": listed}, {"name": pl.String}))
    found = next(filter(None, (matching(table, wanted) for wanted in ([column] if column else HEADERS))), [])
    if len(found) != 1:
        raise table.error(
            f"no one column is named {quote(column or HEADERS[0])}. Its columns are {listing(table.frame.columns, 8)}: "
            "choose with --column. A list without a header goes in a .txt file, one name on each line."
        )
    given = as_text(table.frame[found[0]]).drop_nulls()
    names = given.unique(maintain_order=True)
    if names.is_empty():
        raise table.error("there are no names. Give at least one.")
    repeats = f", and left out {count(len(given) - len(names), 'repeat')}" * (len(given) > len(names))
    table.note(f"read {count(len(names), 'name')} ({listing(names)}){repeats}.")
    return names, table.notes


def _from_file(source: str, settings: DataSettings) -> Table:
    files = find_files(source)
    if len(files) > 1 or files[0].suffix != ".txt":
        return load(source, Request(settings))
    content, notes = to_utf8(files[0].name, read_bytes(files[0], settings), settings.encoding)
    return Table(files[0].name, pl.DataFrame({"name": content.decode().split("\n")}), notes=notes)
