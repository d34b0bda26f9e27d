"""The commands that start, plan and list runs."""

from typing import Annotated, Any

from cyclopts import Parameter

from nodelore.cli import printing
from nodelore.cli.app import Edges, Nodes, Out, app, report
from nodelore.cli.options import Data, Job, Json, Machine
from nodelore.errors import InputError

JobOut = Annotated[str | None, Parameter(help="The output folder. A --config file may name it, as job.out.")]


@app.command(sort_key=0)
def demo(*, out: Out = "demo-out", json: Json = False, options: Job | None = None) -> None:
    """Run the whole chain on SciPy's documentation, a real graph that needs no download."""
    from nodelore import api

    result, hidden = api.demo(out=out, **(options or Job()).keywords())
    printing.show(result.summary, json, printing.summary)
    if not json:
        printing.hidden_labels(hidden)


@app.command(sort_key=1)
def run(
    nodes: Nodes = None, edges: Edges = None, /, *, out: JobOut = None, json: Json = False, options: Data | None = None
) -> None:
    """Learn from a graph, and write labels, links, vectors, a report and a model."""
    from nodelore import api

    report(lambda: api.run(nodes, edges, **_keywords(out, options)), json)


@app.command(sort_key=2)
def plan(
    nodes: Nodes = None,
    edges: Edges = None,
    /,
    *,
    out: JobOut = None,
    json: Json = False,
    options: Data | None = None,
) -> None:
    """Show what a run would compute, what is cached, and the estimated time and LLM cost."""
    from nodelore import api

    printing.show(api.plan(nodes, edges, out=out, **(options or Data()).keywords()), json, printing.plan)


@app.command(sort_key=3)
def annotate(
    nodes: Nodes = None, edges: Edges = None, /, *, out: JobOut = None, json: Json = False, options: Data | None = None
) -> None:
    """Write explanations, roles, semantic edges and sentence vectors. Nothing is trained."""
    from nodelore import api

    report(lambda: api.annotate(nodes, edges, **_keywords(out, options)), json)


@app.command(sort_key=3.5)
def update(
    nodes: Nodes = None, edges: Edges = None, /, *, out: JobOut = None, json: Json = False, options: Data | None = None
) -> None:
    """Bring an output folder up to date without training: its model scores the new and edited nodes."""
    from nodelore import api

    report(lambda: api.update(nodes, edges, **_keywords(out, options)), json)


@app.command(sort_key=4)
def resume(run: str | None = None, /, *, json: Json = False, options: Machine | None = None) -> None:
    """Go on with a run that failed or was interrupted.

    Parameters
    ----------
    run
        The run's name; the last unfinished one by default.
    """
    from nodelore import api

    report(lambda: api.resume(run, **(options or Machine()).keywords()), json)


@app.command(sort_key=10)
def runs(run: str | None = None, /, *, json: Json = False) -> None:
    """List the runs, or show one.

    Parameters
    ----------
    run
        A run's name.
    """
    from nodelore.storage.runs import list_runs, load_run

    if run:
        printing.show(load_run(run).overview(), json, printing.one_run)
    else:
        printing.show([record.overview() for record in list_runs()], json, printing.all_runs)


@app.command(sort_key=11)
def datasets(*, json: Json = False) -> None:
    """List the benchmarks that --dataset takes, with their sources and licences."""
    from nodelore.storage.datasets import DATASETS

    about = ("description", "source", "licence")
    rows = [{"name": name} | {key: getattr(entry, key) for key in about} for name, entry in DATASETS.items()]
    printing.show(rows, json, printing.datasets)


def _keywords(out: str | None, options: Data | None) -> Any:
    from nodelore.configs.loader import stated_by

    keywords = (options or Data()).keywords()
    if not out and not stated_by(keywords.get("config"), keywords["settings"]).get("job.out"):
        raise InputError("Name the output folder with --out.")
    return keywords | {"out": out}
