"""The `compare` command."""

import re

from nodelore.cli.app import Edges, Nodes, app, report
from nodelore.cli.options import Data, Json

OUTER_COMMA = re.compile(r",(?![^\[]*\])")  # not within a list, such as [2,4]


@app.command(sort_key=7)
def compare(
    nodes: Nodes = None,
    edges: Edges = None,
    /,
    *,
    task: str | None = None,
    seeds: int | None = None,
    vary: list[str] | None = None,
    study: str | None = None,
    out: str | None = None,
    json: Json = False,
    options: Data | None = None,
) -> None:
    """Score methods side by side under one protocol, over several seeds.

    In --methods, stage@paper-stage gives a method its own preset, and blend stands for a preset's whole blend.

    Parameters
    ----------
    task
        What to compare on: classify (the default), link, retrieve or rerank.
    seeds
        The number of repeats; 3 by default.
    vary
        Try several values of a setting: section.key=a,b,c. Repeat it for every combination.
    study
        A ready config file of ablations or a sweep, such as stage-ablations.
    out
        The folder for the table in JSON, Parquet and Markdown, and its plot.
    """
    from nodelore import api
    from nodelore.configs.loader import parse_assignments

    pairs = [(name, OUTER_COMMA.split(values)) for name, _, values in (entry.partition("=") for entry in vary or [])]
    grid = {name: [parse_assignments([f"{name}={value}"])[name] for value in values] for name, values in pairs}
    keywords = (options or Data()).keywords()
    report(lambda: api.compare(nodes, edges, task=task, seeds=seeds, vary=grid, study=study, out=out, **keywords), json)
