"""From a source in any supported format to one table."""

import io
from dataclasses import replace

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.cells import as_ids, as_lists, is_list
from nodelore.storage.readers.decoding import to_utf8
from nodelore.storage.readers.delimited import read_delimited
from nodelore.storage.readers.files import File, find_files, short_name
from nodelore.storage.readers.header import distinct_names
from nodelore.storage.readers.records import read_json
from nodelore.storage.readers.table import Request, Table
from nodelore.storage.readers.unpacking import MB, cell_too_large, check_unpacked, read_bytes
from nodelore.storage.readers.wording import count, listing, quote
from nodelore.storage.readers.workbook import read_workbook

Source = str | pl.DataFrame | Table


def read_table(source: str) -> pl.DataFrame:
    """A file, folder, glob or URL. Cells from text formats are strings, exactly as written."""
    return load(source, Request()).frame


def load(source: Source, request: Request) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, pl.DataFrame):
        return Table("edges" if request.wants_links else "nodes", _flat(source))
    files = find_files(source)
    if len(files) == 1:
        return _read_file(files[0], read_bytes(files[0], request.settings), request)
    contents = ((file, read_bytes(file, request.settings)) for file in files)
    return _joined(short_name(source), [_read_file(file, content, request) for file, content in contents if content])


def _read_file(file: File, content: bytes, request: Request) -> Table:
    name, settings = file.name, request.settings
    if not content or content.isspace():
        raise InputError(f"{name}: the file is empty. Give a table with a header and one row for each node or link.")
    if content.startswith((b"PAR1", b"ARROW1")) or file.suffix == ".parquet":
        table = Table(name, _read_columnar(name, content, settings))
    elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        table = read_workbook(name, content, request)
    else:
        content, notes = to_utf8(name, content, settings.encoding)
        if content.startswith(b"```"):  # pasted from a chat or a Markdown page
            content = b"\n" + content.partition(b"\n")[2].rstrip().removesuffix(b"```")
        start = content[:1000].lstrip().lower()
        if start.startswith((b"<!doctype", b"<html", b"<?xml")):
            raise InputError(f"{name} is a web page or XML, not a table. Export it as CSV, Parquet, JSON or xlsx.")
        is_json = "json" in file.suffix or start.startswith((b'{"', b"{\n", b"[{", b"[\n"))
        table = (read_json if is_json else read_delimited)(name, content, request)
        table.notes[:0] = notes
    table.frame = _flat(table.frame)
    missing = {key: value for key, value in file.partition.items() if key not in table.frame}
    table.frame = table.frame.with_columns(pl.lit(value).alias(key) for key, value in missing.items())
    _check_cells(table, settings)
    return table


def _read_columnar(name: str, content: bytes, settings: DataSettings) -> pl.DataFrame:
    import pyarrow
    import pyarrow.parquet

    try:
        if content.startswith(b"ARROW1"):
            return pl.read_ipc(io.BytesIO(content))
        about = pyarrow.parquet.read_metadata(pyarrow.BufferReader(content))
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_unpacked(name, len(content), max(size, 8 * about.num_rows), settings)
        return pl.read_parquet(content)
    except (OSError, pyarrow.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{name} is cut short or damaged, or is not Parquet. Fetch or save it again.") from None


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Trimmed column names, with a struct's fields as columns named `outer.inner`."""
    while structs := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(structs, separator=".")
    names = distinct_names(frame.columns)
    return frame if names == frame.columns else pl.DataFrame(dict(zip(names, frame, strict=True)))


def _check_cells(table: Table, settings: DataSettings) -> None:
    for column in table.frame:
        if column.dtype == pl.String and len(rows := (column.str.len_bytes() > settings.max_cell_mb * MB).arg_true()):
            raise cell_too_large(table.name, f"row {table.number(rows[0])}, column {quote(column.name)},", settings)


def _joined(name: str, shards: list[Table]) -> Table:
    """Shards as one table. A shard may lack columns, as the unlabelled one often does."""
    if not shards:
        raise InputError(f"{name}: every file is empty. Give a table with one row for each node or link.")
    widest = max(shards, key=lambda shard: shard.frame.width)
    table = Table(name, pl.DataFrame(), notes=[note for shard in shards for note in shard.notes], shards=shards)
    table.note(f"joined {count(len(shards), 'file')}: {listing(shard.name for shard in shards)}.")
    for shard in shards:
        if not set(shard.frame.columns) <= set(widest.frame.columns):
            raise table.error(
                f"{shard.name} has the columns {listing(shard.frame.columns, 8)}, but {widest.name} has "
                f"{listing(widest.frame.columns, 8)}. Name only the shards of one table, with a pattern such as part-*."
            )
        if shard.frame.height and (lacking := [key for key in widest.frame.columns if key not in shard.frame]):
            table.note(f"{shard.name} lacks {listing(lacking)}, which is blank for its rows.")
    for key in widest.frame.columns:
        having = [shard for shard in shards if key in shard.frame]
        if len({shard.frame[key].dtype for shard in having}) > 1:
            lists = any(is_list(shard.frame[key]) for shard in having)
            for shard in having:
                shard.frame = shard.frame.with_columns(_as_strings(shard.frame[key], lists))
    return replace(table, frame=pl.concat([shard.frame for shard in shards], how="diagonal"))


def _as_strings(column: pl.Series, lists: bool) -> pl.Series:
    if is_list(column):
        return as_lists(column)
    return as_ids(column).reshape((len(column), 1)).arr.to_list() if lists else as_ids(column)
