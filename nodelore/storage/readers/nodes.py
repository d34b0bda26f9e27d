"""The rows of the node table: one id and one text for each node."""

import polars as pl

from nodelore.storage.readers.cells import as_ids, as_text, first_rounded, is_list
from nodelore.storage.readers.table import Table
from nodelore.storage.readers.wording import count, listing, quote


def id_column(table: Table, column: str) -> pl.Series:
    """A column of ids as given, unless its type cannot hold ids."""
    values = table.frame[column]
    if values.dtype.is_nested():
        raise table.error(f"{quote(column)} holds lists, not ids. Pick another column, or use --neighbours.")
    if (row := first_rounded(values)) is not None:
        raise table.error(
            f"{quote(column)} is a floating-point column, which has rounded the id on row {table.number(row)} "
            f"to {values[row]:.0f}. Export ids as text or integers."
        )
    return values


def read_ids(table: Table, column: str) -> pl.Series:
    """Every row's id. Blank rows are dropped from the table."""
    ids = as_ids(id_column(table, column))
    if (named := ids.str.contains(r"\S").fill_null(False)).all():
        return ids
    unnamed = table.frame.filter(~named)
    filled = [as_text(c).is_not_null() if c.dtype == pl.String or is_list(c) else c.is_not_null() for c in unnamed]
    if len(rows := (~named).arg_true().filter(pl.select(pl.any_horizontal(filled)).to_series())):
        raise table.error(
            f"row {table.number(rows[0])} has no id in {quote(column)} ({count(len(rows), 'row')} in all). "
            "Give every node an id, or pick another column with --id."
        )
    table.keep(named)
    return ids.filter(named)


def read_texts(table: Table, columns: list[str]) -> pl.Series:
    """The text columns, joined by line breaks. Missing text is the empty string."""
    first, *others = (as_text(table.frame[column]) for column in columns)
    if others:
        first = pl.select(pl.concat_str(first, *others, separator="\n", ignore_nulls=True)).to_series()
    return first.fill_null("").str.replace_many(["\r\n", "\r", "\xa0"], ["\n", "\n", " "], leftmost=True)


def merge_repeats(table: Table, nodes: pl.DataFrame, compared: pl.DataFrame) -> pl.DataFrame:
    """The first row of each id. The others must agree with it on every column of `compared`."""
    ids = nodes["id"]
    first = ids.is_first_distinct()
    if first.all():
        return nodes
    for column in compared:
        differs = pl.DataFrame({"id": ids, "value": column}).select(pl.struct("id", "value").is_first_distinct())
        if len(rows := (differs.to_series() & ~first).arg_true()):
            name = ids[rows[0]]
            raise table.error(
                f"id {quote(name)} is on rows {table.number((ids == name).arg_true()[0])} and {table.number(rows[0])} "
                f"with different {column.name}. Give each node one row, or pick another column with --id."
            )
    repeated = ids.filter(~first)
    examples = listing(repeated.unique(maintain_order=True))
    table.note(f"merged {count(len(repeated), 'repeated row')} into the first with the same id: {examples}.")
    return nodes.filter(first)


def cut_texts(table: Table, nodes: pl.DataFrame, characters: int) -> pl.DataFrame:
    """Cut the overlong texts, and report the empty ones."""
    ids, lengths = nodes["id"], nodes["text"].str.len_chars()
    if len(empty := ids.filter(lengths == 0)):
        table.note(f"no text for {count(len(empty), 'node')}, predicted from links alone: {listing(empty)}.")
    if len(long := ids.filter(lengths > characters)):
        table.note(f"cut {count(len(long), 'text')} to {characters:,} characters: {listing(long)}.")
        return nodes.with_columns(pl.col("text").str.head(characters))
    return nodes
