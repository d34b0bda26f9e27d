"""The column that says which part of the split a node is in."""

import polars as pl

from nodelore.storage.readers.cells import as_text
from nodelore.storage.readers.names import plain
from nodelore.storage.readers.table import Table
from nodelore.storage.readers.wording import quote

PARTS = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev", "development"], "val"),
    **dict.fromkeys(["test", "testing", "tst", "holdout"], "test"),
}
NO_PART = {"unlabelled", "unlabeled", "predict", "none", "null", "na", "nan", "n", "-"}


def read_parts(table: Table, column: str) -> pl.Series:
    """Each row's part: train, val, test or null."""
    values = as_text(table.frame[column])
    parts = {}
    for value in values.drop_nulls().unique(maintain_order=True):
        parts[value] = PARTS.get(plain(value))
        if not parts[value] and plain(value) not in NO_PART:
            raise table.error(
                f"row {table.number((values == value).arg_true()[0])} has {quote(value)} in {quote(column)}. "
                'Use train, val, test or a blank, or ignore the column with --split "".'
            )
    return values.replace_strict(parts, default=None, return_dtype=pl.String)
