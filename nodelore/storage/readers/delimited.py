"""CSV, TSV and their relatives, with every cell read as text."""

import csv
import io
import re
from collections import Counter

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.dialect import SAMPLE, Dialect, find_dialect, table_start
from nodelore.storage.readers.header import name_columns
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.unpacking import MB, cell_too_large
from nodelore.storage.readers.wording import count, quote

MAX_COLUMNS = 20_000


def read_delimited(name: str, content: bytes, request: Request) -> Table:
    """`content` is UTF-8, with Unix line ends."""
    start = table_start(content, request.settings)
    first_row = content.count(b"\n", 0, start) + 1
    content = content[start:]
    dialect = find_dialect(name, content, request)
    if dialect.delimiter == " ":
        content = _single_spaced(content)
    if (frame := _split_plain(content, dialect)) is not None:
        return name_columns(Table(name, frame, pl.int_range(first_row, first_row + frame.height, eager=True)), request)
    rows = _parse(name, content, dialect, first_row, request.settings)
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS or width * len(rows) > max(10**6, 10 * len(content)):
        widest = first_row + [len(row) for row in rows].index(width)
        raise InputError(
            f"{name}: row {widest} has {width:,} cells. Put quotes round text, and check that it is a table."
        )
    columns = {str(at): [row[at] if at < len(row) else None for row in rows] for at in range(width)}
    grid = Table(
        name, pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), range(first_row, first_row + len(rows))
    )
    table = name_columns(grid, request)
    _check_lengths(table, rows, first_row, dialect.delimiter)
    return table


def _single_spaced(content: bytes) -> bytes:
    if content.startswith(b" ") or b"  " in content or b"\n " in content:
        return re.sub(rb"(?m)^ +| +(?= )", b"", content)
    return content


def _split_plain(content: bytes, dialect: Dialect) -> pl.DataFrame | None:
    """The fast path: the cells, if every line has as many and no quote hides a delimiter or a line break."""
    delimiter = dialect.delimiter
    if content[:SAMPLE].partition(b"\n")[0].count(delimiter.encode()) >= MAX_COLUMNS:
        return None
    try:
        frame = pl.read_csv(content, has_header=False, separator=delimiter, quote_char=None, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    blank_at_end = max(len(content[-100:]) - len(content[-100:].rstrip(b"\n")) - 1, 0)
    if content.count(delimiter.encode()) != (frame.height - blank_at_end) * (frame.width - 1):
        return None
    if b'"' not in content or not dialect.quoted:
        return frame
    if not all(column.str.contains(r'^(?:"[^"]*"|[^"]*)$').all() for column in frame):
        return None
    return frame.select(pl.all().str.strip_chars('"'))


def _parse(name: str, content: bytes, dialect: Dialect, first_row: int, settings: DataSettings) -> list[list[str]]:
    delimiter = dialect.delimiter.encode()
    first = next((line for line in content[:SAMPLE].split(b"\n") if delimiter in line), b"")
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=first.count(delimiter) == first.count(delimiter + b" ") > 0,  # typed as `a, "b, c", d`
        strict=True,
    )
    rows: list[list[str]] = []
    callers_limit = csv.field_size_limit(settings.max_cell_mb * MB)
    try:
        rows.extend(reader)
    except csv.Error as error:
        place = f"row {first_row + len(rows)}"
        if "field limit" in str(error):
            raise cell_too_large(name, place, settings) from None
        raise InputError(
            f"{name}: {place} has a quote that is not closed where its cell ends. "
            'Put such a cell in quotes and double those inside it (""). '
            "If no cell is quoted, add --set data.quotes=false."
        ) from None
    finally:
        csv.field_size_limit(callers_limit)
    return rows


def _check_lengths(table: Table, rows: list[list[str]], first_row: int, delimiter: str) -> None:
    """Refuse a row with more cells than the header, since its cells are then in the wrong columns."""
    numbers = list(table.numbers if table.numbers is not None else ())
    if not numbers:
        return
    lengths = {number: len(rows[number - first_row]) for number in numbers}
    usual = Counter(lengths.values()).most_common(1)[0][0]
    above = [row for row in rows[: numbers[0] - first_row] if "".join(row).strip()]
    has_header = any(name != f"column {at}" for at, name in enumerate(table.frame.columns, 1))
    width = len(above[-1]) if has_header else max(lengths.values()) if delimiter == " " else usual
    for number, length in lengths.items():
        if length > width and (length != usual or "".join(rows[number - first_row][width:]).strip()):
            raise table.error(
                f"row {number} has {length} cells, but the table has {count(width, 'column')}. "
                f"Put quotes round any cell that holds {quote(delimiter)}."
            )
    if short := [number for number, length in lengths.items() if length < min(width, table.frame.width)]:
        table.note(f"read the missing cells of {count(len(short), 'short row')} as blank, first on row {short[0]}.")
