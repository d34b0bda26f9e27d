"""Excel workbooks."""

import io
import re
import zipfile

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.header import name_columns
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.unpacking import check_unpacked
from nodelore.storage.readers.wording import listing, quote


def read_workbook(name: str, content: bytes, request: Request) -> Table:
    import fastexcel

    settings = request.settings
    # --sheet is about the nodes, unless only the links are in a workbook.
    for_nodes = (settings.nodes or "").lower().endswith((".xlsx", ".xlsm", ".xls"))
    wanted, option = settings.sheet, "--sheet NAME"
    if request.wants_links and (settings.edge_sheet or for_nodes):
        wanted, option = settings.edge_sheet, "--set data.edge_sheet=NAME"
    try:
        if content.startswith(b"PK"):
            _check_size(name, content, settings)
        book = fastexcel.read_excel(content)
        names = book.sheet_names
        if wanted:
            names = [sheet for sheet in names if sheet.strip().casefold() == wanted.strip().casefold()]
        sheets = {
            sheet: book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars() for sheet in names
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            f"{name} cannot be opened as a workbook. Unpack it if it is a zip, or save it again without a password."
        ) from None
    if not sheets:
        raise InputError(f"{name} has no sheet {quote(wanted)}. Pick one of {listing(book.sheet_names, 20)}: {option}.")
    filled = {sheet: grid for sheet, grid in sheets.items() if any(cells.is_not_null().any() for cells in grid)}
    if len(filled) > 1:
        raise InputError(f"{name} has several filled sheets: {listing(filled, 20)}. Pick one with {option}.")
    return name_columns(Table(name, next(iter(filled.values()), pl.DataFrame())), request)


def _check_size(name: str, content: bytes, settings: DataSettings) -> None:
    """The reader holds a sheet's whole rectangle, so one stray cell in a far corner counts as much as data."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(name, len(content), sum(member.file_size for member in archive.infolist()), settings)
        for member in archive.namelist():
            with archive.open(member) as stream:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', stream.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(corner[1])))
                place = f"{name}, whose cells reach {(corner[1] + corner[2]).decode()},"
                check_unpacked(place, len(content), 8 * columns * int(corner[2]), settings)
