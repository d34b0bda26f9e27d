"""From the ids that links name to the rows of nodes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl

from nodelore.storage.readers.cells import as_ids, as_lists, is_list

Lookup = Callable[[pl.Series], np.ndarray]  # each value's row, or -1
WHOLE_FLOAT = r"^\s*(?:-?\d+\.0+)?\s*$"  # how pandas writes a column of integers that has a gap
WRAPPING = " \t\xa0'\"[](){}"


class IdIndex:
    """A `Lookup` for millions of values at once."""

    def __init__(self, ids: pl.Series) -> None:
        rows = pl.DataFrame({"id": ids}).with_row_index("row").cast({"row": pl.Int32})
        # A stray space round a node's id should not cost it its links.
        trimmed = rows.filter(ids != ids.str.strip_chars()).with_columns(pl.col("id").str.strip_chars())
        self.by_text = pl.concat([rows, trimmed]).unique("id", keep="first") if trimmed.height else rows

    @cached_property
    def by_number(self) -> pl.DataFrame:
        """The ids that an integer can spell: 7, but not 007."""
        number = pl.col("id").cast(pl.Int64, strict=False)
        return self.by_text.filter(number.cast(pl.String) == pl.col("id")).with_columns(number)

    def __call__(self, values: pl.Series) -> np.ndarray:
        if values.dtype.is_integer() and values.dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
            return _join(values.cast(pl.Int64), self.by_number)
        values = as_ids(values)
        if values.head(100).cast(pl.Int64, strict=False).null_count():
            return _join(values, self.by_text)
        # Integers join several times faster. Digits that start with 1 to 9 are their number's only spelling.
        numbers = values.cast(pl.Int64, strict=False)
        rows = _join(numbers, self.by_number)
        others = (numbers.is_null() | (values < "1")).arg_true()
        rows[others.to_numpy()] = _join(values.gather(others), self.by_text)
        return rows


def _join(values: pl.Series, rows: pl.DataFrame) -> np.ndarray:
    if len(values) < rows.height / 10:  # hash the smaller side
        rows = rows.filter(pl.col("id").is_in(values.implode()))
    found = values.alias("id").to_frame().join(rows, on="id", how="left", maintain_order="left")
    return found["row"].fill_null(-1).to_numpy(writable=True)


def find_rows(values: pl.Series, lookup: Lookup) -> np.ndarray:
    """Each value's row, or -1. An exact match always wins. Failing that, what surrounds an id does not count."""
    rows = lookup(values)
    if not len(lost := np.flatnonzero(rows < 0)):
        return rows
    bare = as_ids(values.gather(lost)).str.strip_chars(WRAPPING)
    spellings = [bare, bare.str.strip_prefix("#"), "#" + bare, bare + ".0"]
    if bare.str.contains(WHOLE_FLOAT).any() and as_ids(values).str.contains(WHOLE_FLOAT).all():
        spellings.append(bare.str.replace(r"\.0+$", ""))
    for spelling in spellings:
        still = np.flatnonzero(rows[lost] < 0)
        rows[lost[still]] = lookup(spelling.gather(still))
    return rows


def neighbour_pairs(ids: pl.Series, cells: pl.Series, lookup: Lookup) -> pl.DataFrame:
    """Links from cells such as `#1042, #1077`, `[3, 17]` or `a b`, or from real lists."""
    pairs = pl.DataFrame({"source": ids, "target": as_lists(cells) if is_list(cells) else as_ids(cells)})
    if is_list(cells):
        return pairs.explode("target").drop_nulls()
    for piece in (r"[^,;|\n]+", r"\S+"):  # an id may hold a comma or a space, so only what is no id is split
        whole = pl.Series(find_rows(pairs["target"], lookup) >= 0)
        pieces = pl.when(whole).then(pl.concat_list("target")).otherwise(pl.col("target").str.extract_all(piece))
        pairs = pairs.with_columns(target=pieces).explode("target")
        pairs = pairs.filter(pl.col("target").str.strip_chars(WRAPPING) != "")
    return pairs
