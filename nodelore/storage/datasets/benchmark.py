"""What a loader gives, and the pieces that loaders share."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Benchmark:
    nodes: pl.DataFrame  # id, text, label, split, and year where there is one
    edges: pl.DataFrame  # source, target: ids


def random_split(nodes: int, run: int) -> list[str | None]:
    """The papers' 60/20/20 split, which shuffles row numbers with NumPy's legacy generator."""
    order = np.random.RandomState(run).permutation(nodes)
    return stored_split(nodes, *np.split(order, [int(0.6 * nodes), int(0.8 * nodes)]))


def stored_split(nodes: int, train: np.ndarray, val: np.ndarray, test: np.ndarray) -> list[str | None]:
    """From masks or row numbers."""
    parts = np.full(nodes, None)
    parts[train], parts[val], parts[test] = "train", "val", "test"
    return parts.tolist()


def paper_text(title: str | None, abstract: str | None) -> str:
    """TAPE's wording, without the line of a field that is missing."""
    fields = {"Title": " ".join((title or "").split()), "Abstract": " ".join((abstract or "").split())}
    return "\n".join(f"{key}: {value}" for key, value in fields.items() if value)


def ids_or_numbers(table: pl.DataFrame, column: str) -> pl.Series:
    """The publisher's ids if they tell every node apart, and otherwise row numbers."""
    if column in table and table[column].drop_nulls().n_unique() == table.height:
        return table[column]
    return pl.int_range(table.height, eager=True).cast(pl.String)


def links_by_row(ids: pl.Series, source: np.ndarray | list[int], target: np.ndarray | list[int]) -> pl.DataFrame:
    return pl.DataFrame({"source": ids.gather(source), "target": ids.gather(target)})
