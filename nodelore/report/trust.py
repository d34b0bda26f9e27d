"""What a confidence is worth: the threshold for accepting predictions unchecked, and calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nodelore.metrics.classification import wilson_interval

PRECISION = 0.95
SURE = 1.644854  # one-sided, 95%
FEWEST = int(np.ceil(SURE**2 * PRECISION / (1 - PRECISION)))  # fewer nodes can't show that precision, even if all right
BINS = 10


@dataclass(frozen=True)
class Tally:
    """Of `nodes`, how many reach the threshold, and how many of those are predicted right."""

    nodes: int
    accepted: int
    right: int

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.right, self.accepted) if self.accepted else (0, 1)


@dataclass(frozen=True)
class Acceptance:
    threshold: float
    val: Tally
    test: Tally
    unlabelled: Tally

    @property
    def refuted(self) -> bool:
        """The test nodes are too often wrong for bad luck to explain it."""
        return self.test.interval[1] < PRECISION


def scored(predictions: pl.DataFrame, part: str) -> pl.DataFrame:
    return predictions.filter(pl.col("split") == part).drop_nulls(["label", "predicted"])


def acceptance(predictions: pl.DataFrame) -> Acceptance | None:
    """The lowest threshold at which the validation nodes show the precision beyond chance. Test nodes only check it."""
    val = scored(predictions, "val")
    # Whole thousandths, so that the printed threshold is the one that was checked.
    for threshold in np.unique(np.floor(val["confidence"].to_numpy().astype(float) * 1000)) / 1000:
        chosen = _tally(val, threshold)
        if chosen.accepted >= FEWEST and wilson_interval(chosen.right, chosen.accepted, SURE)[0] >= PRECISION:
            others = scored(predictions, "test"), predictions.filter(pl.col("label").is_null())
            return Acceptance(float(threshold), chosen, *(_tally(rows, threshold) for rows in others))
    return None


def calibration(test: pl.DataFrame) -> list[dict[str, Any]]:
    """For each tenth of the confidence range that holds nodes: their mean confidence, and how often they are right."""
    confidence, right = test["confidence"].to_numpy(), (test["label"] == test["predicted"]).to_numpy()
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return [
        {
            "nodes": int(members.sum()),
            "confidence": float(confidence[members].mean()),
            "accuracy": float(right[members].mean()),
            "interval": wilson_interval(right[members].sum(), members.sum()),
        }
        for members in (bins == number for number in np.unique(bins))
    ]


def _tally(rows: pl.DataFrame, threshold: float) -> Tally:
    accepted = rows["confidence"].to_numpy().astype(float) >= threshold
    right = (rows["label"] == rows["predicted"]).fill_null(False).to_numpy()
    return Tally(len(rows), int(accepted.sum()), int((accepted & right).sum()))
