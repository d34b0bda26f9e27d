"""The `compare` command."""

import re
from typing import Annotated

from cyclopts import Parameter

from nodelore.cli.app import Edges, Name, Nodes, command, report
from nodelore.cli.options import Data, Json
from nodelore.errors import InputError

OUTER_COMMA = re.compile(r",(?![^\[]*\])")  # not within a list, such as [2,4]


@command(7, "NODES [EDGES]")
def compare(
    nodes: Nodes = None,
    edges: Edges = None,
    /,
    *,
    task: Name = None,
    seeds: Annotated[int | None, Parameter(metavar="N")] = None,
    vary: Annotated[list[str] | None, Parameter(metavar="KEY=A,B")] = None,
    study: Name = None,
    out: Annotated[str | None, Parameter(metavar="DIR")] = None,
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
        Try several values of a setting, as in embed.tokens=64,128. Repeat it for every combination.
    study
        A ready config file of ablations or a sweep, such as stage-ablations.
    out
        The folder for the table and its plot; one under NODELORE_HOME by default.
    """
    from nodelore import api
    from nodelore.configs.loader import parse_assignments

    pairs = [(name, OUTER_COMMA.split(values)) for name, _, values in (entry.partition("=") for entry in vary or [])]
    if bare := [entry for entry in vary or [] if "=" not in entry]:
        raise InputError(f"--vary {bare[0]}: give the values too, as in embed.tokens=64,128.")
    grid = {name: [parse_assignments([f"{name}={value}"])[name] for value in values] for name, values in pairs}
    keywords = (options or Data()).keywords()
    report(lambda: api.compare(nodes, edges, task=task, seeds=seeds, vary=grid, study=study, out=out, **keywords), json)
