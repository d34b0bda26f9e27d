"""The report as one HTML page."""

import html
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl


def render(summary: dict[str, Any], tables: Mapping[str, pl.DataFrame], embedding: np.ndarray) -> str:
    shown = html.escape(json.dumps(summary, indent=1))
    return f'<!doctype html><meta charset="utf-8"><title>nodelore report</title><pre>{shown}</pre>'
