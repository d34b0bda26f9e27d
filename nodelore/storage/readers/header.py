"""From a grid of cells, as a text file or a sheet has them, to a table with named columns."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from nodelore.storage.readers.names import expected_names, plain
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.wording import count, listing

Row = Sequence[str | None]
LOOK_AHEAD = 50  # rows


def name_columns(grid: Table, request: Request) -> Table:
    """Find the header, skip what is above it, and drop blank rows and columns."""
    grid.keep(~_rows_where(grid.frame, [""] * grid.frame.width))
    if grid.frame.is_empty():
        raise grid.error("the file is empty. Give a table with a header and one row for each node or link.")
    rows = grid.frame.head(LOOK_AHEAD).rows()
    at, named = _find_header(rows, request)
    if at:
        above = listing(" ".join(filter(None, row)) for row in rows[:at])
        grid.note(f"skipped {count(at, 'row')} above the table: {above}.")
    header = [(cell or "").strip() if named else "" for cell in rows[at]]
    numbers = range(1, grid.frame.height + 1) if grid.numbers is None else grid.numbers
    table = Table(grid.name, grid.frame[at + named :], numbers[at + named :], grid.notes)
    if named and (again := _rows_where(table.frame, header)).any():
        table.note(f"skipped {count(int(again.sum()), 'row')} repeating the header.")
        table.keep(~again)
    used = [(name, column) for name, column in zip(header, table.frame, strict=True) if name or _has_content(column)]
    names = distinct_names([name for name, _ in used])
    table.frame = pl.DataFrame([column.alias(name) for name, (_, column) in zip(names, used, strict=True)])
    return table


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name for every column. A repeat gains spaces, so that choosing it by name is seen to be ambiguous."""
    found: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = given.strip() or f"column {position}"
        while name in found or re.fullmatch(r"\*|\^.*\$", name):  # polars would take these for patterns
            name += " "
        found[name] = None
    return list(found)


def _find_header(rows: Sequence[Row], request: Request) -> tuple[int, bool]:
    """The table's first row, and whether that row is a header."""
    expected = expected_names(request.settings)
    cells = [[cell.strip() for cell in row if cell and cell.strip()] for row in rows]
    hits = [len({plain(cell) for cell in row} & expected) for row in cells]
    widths = [max((at for at, cell in enumerate(row, 1) if cell and cell.strip()), default=0) for row in rows]
    usual = max(Counter(widths).items(), key=lambda item: (item[0] > 1, item[1], item[0]))[0]
    first = next((at for at, width in enumerate(widths) if width >= usual and len(cells[at]) >= min(usual, 2)), 0)
    if (is_id := request.is_id) and hits[first] < 2:
        first = next((at for at in range(first) if sum(map(is_id, cells[at][:2])) == 2), first)  # a short first link
        ends = cells[first][:2]
        linked = all(map(is_id, ends)) if hits[first] else any(map(is_id, ends))
        if linked or all(re.fullmatch(r"[\d.]+", cell) for cell in ends):
            return first, ends == ["0", "1"] and not linked  # pandas numbers the columns that have no name
    # Two expected names outweigh position: the lines of a title can be as wide as the table.
    others = [at for at, found in enumerate(hits) if found > 1 and not (is_id and all(map(is_id, cells[at][:2])))]
    return max([first, *others], key=lambda at: hits[at]), True


def _rows_where(frame: pl.DataFrame, values: Sequence[str]) -> pl.Series:
    """Which rows hold just these values. Only rows whose first cell might match are trimmed, since few do."""
    found = pl.repeat(False, frame.height, eager=True)
    if frame.is_empty():
        return found
    first = frame.to_series()
    rows = (first.str.contains(values[0], literal=True) if values[0] else ~(first >= "!").fill_null(False)).arg_true()
    same = (pl.nth(at).fill_null("").str.strip_chars() == value for at, value in enumerate(values))
    return found.scatter(rows.filter(frame[rows].select(pl.all_horizontal(same)).to_series()), True)


def _has_content(column: pl.Series) -> bool:
    return bool((column != "").any())
