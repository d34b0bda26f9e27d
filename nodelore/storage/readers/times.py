"""The column that orders nodes in time."""

import polars as pl

from nodelore.storage.readers.cells import as_text
from nodelore.storage.readers.table import Table
from nodelore.storage.readers.wording import count, quote

CLOCKS = ["", " %H:%M", " %H:%M:%S%.f", " %H:%M%#z", " %H:%M:%S%.f%#z", " %I:%M %p", " %I:%M:%S %p"]
CLEAR = ["%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%a-%d-%B-%Y", "%a-%B-%d-%Y", "%Y-%B-%d", "%Y-%m", "%B-%Y"]
DAY_FIRST, MONTH_FIRST = "%d-%m-%Y", "%m-%d-%Y"
BLANKS = ["na", "n/a", "nan", "nat", "null", "none", "\\n", "-"]


def read_times(table: Table, column: str, form: str | None) -> pl.Series:
    """Numbers as they are, and dates as seconds since 1970."""
    values = table.frame[column]
    if values.dtype in (pl.Date, pl.Datetime):
        times = values.dt.epoch("ms") / 1000
    else:
        values = as_text(values)
        values = values.set(values.str.to_lowercase().is_in(BLANKS).fill_null(False), None)
        times = values.cast(pl.Float64, strict=False)
        if form or times.is_finite().sum() < values.count():
            distinct = values.drop_nulls().unique(maintain_order=True)
            seconds = _dates(table, values, distinct, form)
            times = values.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)
    if times.null_count():
        table.note(f"{quote(column)} is blank on {count(times.null_count(), 'row')}.")
    return times.cast(pl.Float64)


def _dates(table: Table, values: pl.Series, distinct: pl.Series, form: str | None) -> pl.Series:
    if form:
        try:
            readings = [_seconds(distinct, form)]
        except pl.exceptions.PolarsError:
            raise table.error(f"data.time_format {quote(form)} is not a format. Give one such as %d/%m/%Y.") from None
    else:
        tidy = _tidied(distinct)
        clear = _first_fit(tidy, CLEAR)
        readings = [
            clear.fill_null(_first_fit(tidy.set(clear.is_not_null(), None), [f])) for f in (DAY_FIRST, MONTH_FIRST)
        ]
    best = min(readings, key=lambda reading: reading.null_count())
    if best.null_count():
        doubtful, fault = best.is_null(), "is not a date like the others. Mend it, or give its form"
    elif (doubtful := readings[0] != readings[-1]).any() and not any(r.null_count() for r in readings):
        fault = "could have the day or the month first. Give its form"
    else:
        return best
    value = distinct.filter(doubtful)[0]
    raise table.error(
        f"{quote(value)} in {quote(values.name)}, on row {table.number((values == value).arg_true()[0])}, "
        f"{fault} with, for example, --set data.time_format=%d/%m/%Y."
    )


def _tidied(dates: pl.Series) -> pl.Series:
    """Every date as `part-part-part clock`, so that few formats cover them."""
    pieces = dates.str.extract_groups(r"^(.*?)(?:,?[T ]+(\d{1,2}:\d\d.*))?$").struct
    day = pieces[0].str.replace(r"(\d)(?:st|nd|rd|th)\b", "${1}").str.replace_all(r"[\s,./-]+", "-")
    day = day.str.replace(r"^(\d{4})$", "${1}-01").str.replace(r"(?i)\bsept\b", "Sep")
    clock = pieces[1].str.replace(r" ?(?:Z|UTC|GMT)$", "+00:00").str.replace(r" ([+-]\d)", "${1}")
    # Without a four-digit year, 01/02/03 can be read three ways.
    return (day + (" " + clock).fill_null("")).set(~day.str.contains(r"\d{4}"), None)


def _first_fit(dates: pl.Series, forms: list[str]) -> pl.Series:
    found = pl.repeat(None, len(dates), dtype=pl.Float64, eager=True)
    for form in (day + clock for day in forms for clock in (CLOCKS if "%d" in day else [""])):
        if found.count() < dates.count():
            found = found.fill_null(_seconds(dates, form))
    return found


def _seconds(dates: pl.Series, form: str) -> pl.Series:
    return dates.str.to_datetime(form, strict=False, time_unit="ms").dt.epoch("ms") / 1000
