"""The shape of the graph."""

from typing import Any

import numpy as np
import polars as pl

from nodelore.graph.roles import ROLES


def degree_bands(nodes: pl.DataFrame) -> list[dict[str, Any]]:
    """How many nodes have 0 links, 1, 2 to 3, 4 to 7, and so on."""
    bands = np.bincount(np.frexp(nodes["degree"].to_numpy().astype(float))[1])
    return [
        {"degree": str(band) if band < 2 else f"{2 ** (band - 1):,}–{2**band - 1:,}", "nodes": int(count)}
        for band, count in enumerate(bands)
    ]


def roles(nodes: pl.DataFrame) -> list[dict[str, Any]]:
    """Each role that occurs, with its count and median degree."""
    members = {role: nodes.filter(pl.col("role").cast(pl.String) == role)["degree"] for role in ROLES}
    return [{"role": role, "nodes": len(of), "degree": of.median()} for role, of in members.items() if len(of)]
