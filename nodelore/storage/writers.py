"""Tables as files for users."""

import uuid
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from nodelore.errors import InputError, StorageError
from nodelore.storage.formats import encode
from nodelore.storage.output_folder import is_published

# A leading =, +, -, @, tab or return makes a formula. A plain number such as -1 is harmless, and stays as it is.
FORMULA, NUMBER = r"^(\s*[=+\-@＝＋－＠]|[\t\r])", r"^[+-]?\d+(\.\d+)?$"


def safe_csv(table: pl.DataFrame) -> str:
    """CSV that a spreadsheet opens as text: a cell that would be a formula gets a leading apostrophe."""
    text = pl.col(pl.String)
    quoted = pl.when(text.str.contains(FORMULA) & ~text.str.contains(NUMBER)).then("'" + text).otherwise(text)
    return table.with_columns(quoted.name.keep()).write_csv(float_precision=4)


def check_target(path: Path, sources: Iterable[Path], nested: bool) -> None:
    """Refuse a file whose format is unknown or cannot hold lists, or that belongs to an input or to a run."""
    endings = (".parquet", ".jsonl") if nested else (".csv", ".parquet", ".jsonl")
    if path.suffix.lower() not in endings:
        raise InputError(f"{path}: give a file name that ends in {' or '.join(endings)}.")
    if is_published(path):
        raise InputError(f"{path} is a run's own output, and would be lost. Choose another file.")
    if any(path.resolve().is_relative_to(source.resolve()) for source in sources):
        raise InputError(f"{path} is part of the input, and writing there would change it. Choose another file.")


def write_table(path: Path, table: pl.DataFrame) -> None:
    """Replace a file whole."""
    ending = path.suffix.lower()
    value = safe_csv(table) if ending == ".csv" else table.write_ndjson() if ending == ".jsonl" else table
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(encode(ending, value))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"{path} cannot be written: {error.strerror}.") from error
