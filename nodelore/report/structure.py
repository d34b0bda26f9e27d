"""The shape of the graph."""

from typing import Any

import numpy as np
import polars as pl

from nodelore.graph.roles import ROLES

BANDS = {"0": 0, "1": 1} | {f"{low}–{2 * low - 1}": low for low in (2, 4, 8, 16, 32, 64)} | {"128+": 128}


def degree_bands(nodes: pl.DataFrame) -> list[dict[str, Any]]:
    """How many nodes have 0 links, 1, 2 to 3, 4 to 7, and so on, as far as any has."""
    counts = np.bincount(np.digitize(nodes["degree"].to_numpy(), list(BANDS.values())) - 1)
    return [{"degree": band, "nodes": int(count)} for band, count in zip(BANDS, counts, strict=False)]


def roles(nodes: pl.DataFrame) -> list[dict[str, Any]]:
    """Each role that occurs, with its count and median degree."""
    members = {role: nodes.filter(pl.col("role").cast(pl.String) == role)["degree"] for role in ROLES}
    return [{"role": role, "nodes": len(of), "degree": of.median()} for role, of in members.items() if len(of)]
