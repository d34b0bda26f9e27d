"""WikiCS, from its authors' two JSON files."""

import json

import numpy as np
import polars as pl

from nodelore.errors import InputError
from nodelore.storage.datasets.benchmark import Benchmark, links_by_row, stored_split
from nodelore.storage.datasets.folder import Folder


def load(folder: Folder, run: int) -> Benchmark:
    data = json.loads(folder.text("data.json"), parse_float=lambda _: None)  # the only fractions are unused features
    about = json.loads(folder.text("metadata.json"))
    if run >= (stored := len(data["train_masks"])):
        raise InputError(f"wikics has {stored} splits. Set data.dataset_split to a number from 0 to {stored - 1}.")
    pages = about["nodes"]
    masks = (np.array(mask, bool) for mask in (data["train_masks"][run], data["val_masks"][run], data["test_mask"]))
    parts = stored_split(len(pages), *masks)
    nodes = pl.DataFrame(
        {
            "id": [str(page["id"]) for page in pages],
            "text": [f"{page['title'].replace('_', ' ')}\n{' '.join(page['tokens'])}" for page in pages],
            # The papers leave the early-stopping nodes unused, so their labels must not be learned from.
            "label": [part and about["labels"][str(label)] for label, part in zip(data["labels"], parts, strict=True)],
            "split": parts,
        }
    )
    sources = [row for row, targets in enumerate(data["links"]) for _ in targets]
    return Benchmark(nodes, links_by_row(nodes["id"], sources, [row for targets in data["links"] for row in targets]))
