"""CSV, TSV and their relatives, with every cell read as text."""

import csv
import io
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.header import name_columns
from nodelore.storage.readers.names import expected_names, plain
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.unpacking import MB, cell_too_large
from nodelore.storage.readers.wording import count, quote

SAMPLE = MB
MAX_COLUMNS = 20_000
# Blank lines, Excel's `sep=;` and SNAP's comments. A line such as `#1042,#1077` is data.
PREAMBLE = re.compile(rb'(?:(?:[ \t]*|"?sep=."?|[#%]+(?:[ \t][^\n]*)?)\n){0,1000}')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    escape: str | None = None


def read_delimited(name: str, content: bytes, request: Request) -> Table:
    """`content` is UTF-8, with Unix line ends."""
    start = _table_start(content, request.settings)
    first_row = content.count(b"\n", 0, start) + 1
    content = content[start:]
    dialect = _dialect(name, content, request)
    if dialect.delimiter == " ":
        content = _single_spaced(content)
    if (frame := _split_plain(content, dialect.delimiter)) is not None:
        return name_columns(Table(name, frame, pl.int_range(first_row, first_row + frame.height, eager=True)), request)
    rows = _parse(name, content, dialect, first_row, request.settings)
    width = max(map(len, rows), default=0)
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has a row of over {MAX_COLUMNS:,} cells. Check that it is a table.")
    columns = {str(at): [row[at] if at < len(row) else None for row in rows] for at in range(width)}
    grid = Table(
        name, pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), range(first_row, first_row + len(rows))
    )
    table = name_columns(grid, request)
    _check_lengths(table, rows, first_row, dialect.delimiter)
    return table


def _table_start(content: bytes, settings: DataSettings) -> int:
    """Where the preamble ends. Its last line is kept if it is a header such as `# id,text,label`."""
    preamble = match[0] if (match := PREAMBLE.match(content)) else b""
    last = preamble[:-1].rpartition(b"\n")[2]
    names = {plain(cell) for cell in re.split("[,;]", last.decode())}
    return len(preamble) - (len(last) + 1 if len(names & expected_names(settings)) > 1 else 0)


def _dialect(name: str, content: bytes, request: Request) -> Dialect:
    import duckdb

    given = (request.settings.delimiter or "").replace("\\t", "\t")
    if given and (len(given.encode()) > 1 or given in '"\r\n'):
        raise InputError(f"data.delimiter: {quote(given)} cannot separate cells. Give one character, such as ; or \\t.")
    sample = content if len(content) <= SAMPLE else content[: content.rfind(b"\n", 0, SAMPLE) + 1]
    if given or not sample.strip():
        return Dialect(given or ",")
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as connection:
        path = Path(folder, "sample.csv")
        path.write_bytes(sample)
        options = "header=false, all_varchar=true, comment='', null_padding=true, ignore_errors=true"
        try:
            query = f"SELECT Delimiter, Quote, Escape, len(Columns) FROM sniff_csv(?, {options})"
            [(delimiter, quote_mark, escape, width)] = connection.execute(query, [str(path)]).fetchall()
        except duckdb.Error:
            raise InputError(
                f"{name}: its cells cannot be told apart. Check its quotes, or use --set data.delimiter=CHARACTER."
            ) from None
    if width == 1:
        return Dialect(" " if request.wants_links else delimiter)
    # Many tab-separated files quote nothing, and their quotation marks are text.
    quoted = delimiter != "\t" or quote_mark == '"' or b'"' not in sample
    return Dialect(delimiter, quoted, "\\" if escape == "\\" else None)


def _single_spaced(content: bytes) -> bytes:
    if content.startswith(b" ") or b"  " in content or b"\n " in content:
        return re.sub(rb"(?m)^ +| +(?= )", b"", content)
    return content


def _split_plain(content: bytes, delimiter: str) -> pl.DataFrame | None:
    """The fast path: the cells, if every line has as many and no quote hides a delimiter or a line break."""
    try:
        frame = pl.read_csv(content, has_header=False, separator=delimiter, quote_char=None, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    blank_at_end = max(len(content[-100:]) - len(content[-100:].rstrip(b"\n")) - 1, 0)
    if frame.width > MAX_COLUMNS or content.count(delimiter.encode()) != (frame.height - blank_at_end) * (
        frame.width - 1
    ):
        return None
    if b'"' not in content:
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
            'Put such a cell in quotes and double the quotes inside it (""), or export the file again.'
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
