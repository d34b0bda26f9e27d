"""Links as distinct pairs of row numbers."""

import numpy as np
import polars as pl

from nodelore.storage.readers.cells import as_ids
from nodelore.storage.readers.matching import Lookup, find_rows
from nodelore.storage.readers.table import Table
from nodelore.storage.readers.wording import count, listing


def link_keys(table: Table, source: pl.Series, target: pl.Series, lookup: Lookup, allow_unknown: bool) -> np.ndarray:
    """The links between known nodes, each packed into one integer. Self-links are dropped."""
    start, end = find_rows(source, lookup), find_rows(target, lookup)
    known = (start >= 0) & (end >= 0)
    if dropped := len(known) - int(np.count_nonzero(known)):
        lost = [as_ids(ids.gather(np.flatnonzero(rows < 0)[:1000])) for ids, rows in ((source, start), (target, end))]
        examples = listing(pl.concat(lost).fill_null("").unique(maintain_order=True))
        if dropped > len(known) / 2 and not allow_unknown:
            raise table.error(
                f"{dropped:,} of {count(len(known), 'link')} name ids that no node has, such as {examples}. "
                "Check --id, and --source and --target or --neighbours. "
                "To drop those links and go on, add --set data.allow_unknown_ids=true."
            )
        table.note(f"dropped {count(dropped, 'link')} to unknown ids: {examples}.")
    if len(loops := np.flatnonzero(known & (start == end))):
        examples = listing(as_ids(source.gather(loops[:1000])).unique(maintain_order=True))
        table.note(f"dropped {count(len(loops), 'self-link')}: {examples}.")
        known[loops] = False
    keys = _packed(start, end)
    return keys[known] if dropped or len(loops) else keys


def distinct_pairs(table: Table, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each directed pair once, sorted: sources and targets."""
    keys.sort()
    if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
        table.note(f"dropped {count(len(repeats), 'repeated link')}.")
        keys = np.delete(keys, repeats)
    target, source = keys.view("<u4").reshape(-1, 2).T
    unordered = _packed(np.minimum(source, target), np.maximum(source, target))
    unordered.sort()
    if mutual := int(np.count_nonzero(unordered[1:] == unordered[:-1])):
        table.note(f"{count(mutual, 'pair')} of nodes linked in both directions, each counted once as neighbours.")
    return source, target


def _packed(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    halves = np.empty((len(high), 2), "<u4")
    halves[:, 0], halves[:, 1] = low, high
    return halves.view("<u8").ravel()
