"""The report as one HTML page: inline styles and SVG, no script, and nothing to fetch."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2
import numpy as np
import polars as pl

from nodelore.models.registry import METHODS
from nodelore.report import classes, examples, structure, trust
from nodelore.report.atlas import atlas
from nodelore.report.wording import FILTERS


def render(summary: dict[str, Any], tables: Mapping[str, pl.DataFrame], embedding: np.ndarray) -> str:
    """`tables` has "predictions" (with each node's "text"), "suspect_labels", "links" and "nodes".

    Where the model is an earlier run's, "measured" holds that run's predictions, which its scores come from.
    """
    predictions = tables["predictions"].cast(dict.fromkeys(("label", "split", "predicted"), pl.String))
    labelled = tables.get("measured", predictions).drop_nulls("label")
    measured = pl.concat([labelled, predictions.filter(pl.col("label").is_null())], how="diagonal")
    nodes, test = tables["nodes"], trust.scored(measured, "test")
    methods = {row["method"]: row for row in summary["leaderboard"]}
    facts = {
        "summary": summary,
        "graph": summary["graph"],
        "test": summary["test"] if len(test) else None,
        "classified": predictions["predicted"].count() > 0,
        "text_only": methods.get("text", {}).get("test_accuracy"),
        "descriptions": {name: method.description for name, method in METHODS.items()},
        "val_nodes": len(trust.scored(measured, "val")),
        "fewest": trust.FEWEST,
        "acceptance": trust.acceptance(measured),
        "atlas": atlas(predictions, embedding),
        "degrees": structure.degree_bands(nodes),
        "roles": structure.roles(nodes),
        "hubs": examples.hubs(nodes, predictions),
        "samples": examples.sample_predictions(predictions),
        "suspects": examples.suspects(tables["suspect_labels"], predictions),
        "suspect_count": len(tables["suspect_labels"]),
        "links": examples.suggested_links(tables["links"], predictions),
        "link_count": len(tables["links"]),
    }
    if facts["test"]:
        scores = classes.class_scores(test)
        facts |= {
            "calibration": trust.calibration(test),
            "scores": scores.to_dicts(),
            "confusion": classes.confusion(test, scores["name"]),
            "mix_ups": classes.mix_ups(test),
        }
    return _template().render(facts)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nodelore.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    return environment.get_template("page.html")
