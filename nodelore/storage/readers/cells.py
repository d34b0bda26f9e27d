"""Cells of any type as strings."""

import polars as pl

from nodelore.errors import InputError


def as_ids(series: pl.Series) -> pl.Series:
    """Text stays exactly as it is. A whole number loses its `.0`, and NaN is null."""
    kind = series.dtype
    if kind == pl.String:
        return series
    if kind.is_float() or kind.is_decimal():
        if kind.is_float():
            series = series.fill_nan(None)
        whole = series.cast(pl.Int128, strict=False).cast(pl.String)
        return whole.zip_with((series == series.floor()).fill_null(False) & whole.is_not_null(), series.cast(pl.String))
    try:
        return series.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InputError(f'The column "{series.name}" holds {kind}, not text or numbers. Choose another.') from None


def is_list(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.List | pl.Array)


def as_lists(series: pl.Series) -> pl.Series:
    """A column of lists, with each item a string."""
    lists = series.arr.to_list() if isinstance(series.dtype, pl.Array) else series
    if lists.dtype == pl.List(pl.String):
        return lists
    return lists.list.eval(pl.element().map_batches(as_ids, pl.String, is_elementwise=True))


def as_text(series: pl.Series, separator: str = " ") -> pl.Series:
    """Each cell as one trimmed string, or null if it is blank."""
    text = as_lists(series).list.join(separator) if is_list(series) else as_ids(series)
    return text.str.strip_chars().replace("", None)


def first_rounded(series: pl.Series) -> int | None:
    """The first row whose number is too large for its floating-point column to have kept every digit."""
    if not series.dtype.is_float():
        return None
    rows = (series.fill_nan(None).abs() >= 2.0 ** (53 if series.dtype == pl.Float64 else 24)).arg_true()
    return rows[0] if len(rows) else None
