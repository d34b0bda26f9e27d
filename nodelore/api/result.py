"""What a run gives back."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from nodelore.errors import InputError, StorageError
from nodelore.report import comparison
from nodelore.storage.runs import Run
from nodelore.storage.store import Store
from nodelore.tasks.export import PUBLISHED_AS

if TYPE_CHECKING:
    from torch_geometric.data import Data


class Result:
    """A run's tables. They are read from the store when first used, so a later run into `out` does not change them."""

    def __init__(self, run: Run) -> None:
        self.summary: dict[str, Any] = run.summary or {}
        self.out = Path(str(run.out))
        self._store, self._key = Store(), run.exported

    def table(self, name: str) -> pl.DataFrame:
        """Any table of the output folder, such as "suspect_labels" or "annotations/nodes"."""
        export = self._store.find(self._key) if self._key else None
        if export is None:
            raise StorageError(f"The store holds no output of run {self.summary['run']}. Look in {self.out}.")
        tables = {
            PUBLISHED_AS.get(file, file): ref for file, ref in export.files.items() if not file.startswith("model/")
        }
        if f"{name}.parquet" not in tables:
            names = ", ".join(file.removesuffix(".parquet") for file in tables if file.endswith(".parquet"))
            raise InputError(f"This run has no table {name!r}. It has {names}.")
        return self._store.load(tables[f"{name}.parquet"])

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """id, label, split, predicted and confidence, for every node."""
        return self.table("predictions")

    @cached_property
    def links(self) -> pl.DataFrame:
        """source, target and score of each node's likeliest missing links."""
        return self.table("links")

    @cached_property
    def embeddings(self) -> pl.DataFrame:
        """id and embedding."""
        return self.table("embeddings")

    def to_pyg(self) -> "Data":
        """The graph for PyTorch Geometric.

        `x` holds the embeddings, `edge_index` the given links, and `y` positions in `classes` (-1 without a label).
        It also has `train_mask`, `val_mask`, `test_mask` and `ids`.
        """
        import torch
        from torch_geometric.data import Data

        nodes, edges = self.predictions, self.table("annotations/edges").filter(kind="given")
        classes = nodes["label"].drop_nulls().unique().sort()

        def positions(values: pl.Series, among: pl.Series) -> torch.Tensor:
            return torch.tensor(values.cast(pl.Enum(among)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy())

        labelled = nodes["label"].is_not_null()
        return Data(
            x=torch.tensor(np.stack(self.embeddings["embedding"].to_list()), dtype=torch.float32),
            edge_index=torch.stack([positions(edges[end], nodes["id"]) for end in ("source", "target")]),
            y=positions(nodes["label"], classes),
            ids=nodes["id"].to_list(),
            classes=classes.to_list(),
            **{
                f"{part}_mask": torch.tensor((nodes["split"].eq_missing(part) & labelled).to_numpy())
                for part in ("train", "val", "test")
            },
        )

    def __repr__(self) -> str:
        return f"Result(run={self.summary['run']!r}, status={self.summary['status']!r}, out={str(self.out)!r})"


class Results:
    """A comparison's results. `summary` is what `compare --json` prints."""

    def __init__(self, run: Run) -> None:
        self.summary: dict[str, Any] = run.summary or {}
        self.out = Path(str(run.out))

    @property
    def table(self) -> pl.DataFrame:
        """A row for each method and variant."""
        return comparison.frame(self.summary)

    def __repr__(self) -> str:
        return comparison.markdown(self.summary)
