"""The commands. Each imports the API when it runs, so that `--help` is instant."""

from collections.abc import Callable
from typing import Annotated, Any

from cyclopts import App, Parameter

from nodelore.cli import printing
from nodelore.cli.options import Data, Job, Json, Machine
from nodelore.errors import RunFailed

app = App(
    name="nodelore",
    help="Calibrated labels, missing links, vectors and a report, from a table of things and a table of links.",
    default_parameter=Parameter(negative=(), show_default=False),
    suppress_keyboard_interrupt=False,
)

Nodes = Annotated[str | None, Parameter(help="The table of nodes: CSV, TSV, Parquet, JSON, JSON Lines or xlsx.")]
Edges = Annotated[str | None, Parameter(help="The table of links. Without it, similar texts stand in.")]
Out = Annotated[str, Parameter(help="The output folder.")]
Trained = Annotated[str, Parameter(help="The output folder of a run.")]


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
    nodes: Nodes = None, edges: Edges = None, /, *, out: Out, json: Json = False, options: Data | None = None
) -> None:
    """Learn from a graph, and write labels, links, vectors, a report and a model."""
    from nodelore import api

    _report(lambda: api.run(nodes, edges, out=out, **(options or Data()).keywords()), json)


@app.command(sort_key=2)
def plan(
    nodes: Nodes = None,
    edges: Edges = None,
    /,
    *,
    out: Annotated[str | None, Parameter(show=False)] = None,  # so that `run` can be swapped for `plan`
    json: Json = False,
    options: Data | None = None,
) -> None:
    """Show what a run would compute, what is cached, and the estimated time and LLM cost."""
    from nodelore import api

    printing.show(api.plan(nodes, edges, **(options or Data()).keywords()), json, printing.plan)


@app.command(sort_key=3)
def annotate(
    nodes: Nodes = None, edges: Edges = None, /, *, out: Out, json: Json = False, options: Data | None = None
) -> None:
    """Write explanations, roles, semantic edges and sentence vectors. Nothing is trained."""
    from nodelore import api

    _report(lambda: api.annotate(nodes, edges, out=out, **(options or Data()).keywords()), json)


@app.command(sort_key=4)
def resume(run: str | None = None, /, *, json: Json = False, options: Machine | None = None) -> None:
    """Go on with a run that failed or was interrupted.

    Parameters
    ----------
    run
        The run's name; the last unfinished one by default.
    """
    from nodelore import api

    _report(lambda: api.resume(run, **(options or Machine()).keywords()), json)


@app.command(sort_key=5)
def predict(
    folder: Trained,
    nodes: str,
    edges: str | None = None,
    /,
    *,
    out: str,
    embeddings: str | None = None,
    links: str | None = None,
    sheet: str | None = None,
    methods: str | None = None,
    json: Json = False,
    options: Machine | None = None,
) -> None:
    """Label new nodes with a trained model.

    Parameters
    ----------
    nodes
        The new nodes, with the columns of the training run. Known ids are skipped.
    edges
        Their links, to known nodes or to each other.
    out
        The file of predictions: .csv, .parquet or .jsonl.
    embeddings
        Also write their vectors, to this .parquet or .jsonl file.
    links
        Also write their likeliest missing links, to this file.
    sheet
        The sheet to read, in a workbook with several.
    methods
        The outside methods that the model uses, as module:Class. Without this, no outside code is imported.
    """
    from nodelore import api

    model = api.load(folder, **(options or Machine()).keywords() | {"sheet": sheet, "methods": methods})
    scores = model.score(nodes, edges)
    files = scores.save(predictions=out, embeddings=embeddings, links=links)
    outcome = {"model_id": model.model_id, "nodes": len(scores.predictions), "files": files, "notes": scores.notes}
    printing.show(outcome, json, printing.predicted)


@app.command(sort_key=6)
def why(folder: Trained, id: str, /, *, methods: str | None = None, json: Json = False) -> None:
    """Show the evidence for one node's prediction.

    Parameters
    ----------
    id
        The node's id.
    methods
        The outside methods that the model uses, as module:Class.
    """
    from nodelore import api

    printing.show(api.load(folder, methods=methods or ()).why(id), json, printing.evidence)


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
        What to compare on: classify.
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

    pairs = [entry.partition("=")[::2] for entry in vary or []]
    grid = {
        name: [parse_assignments([f"{name}={value}"])[name] for value in values.split(",")] for name, values in pairs
    }
    keywords = (options or Data()).keywords()
    _report(
        lambda: api.compare(nodes, edges, task=task, seeds=seeds, vary=grid, study=study, out=out, **keywords), json
    )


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


def _report(job: Callable[[], Any], json: bool) -> None:
    try:
        summary = job().summary
    except RunFailed as failure:
        if json or (failure.result and failure.result.summary.get("model_id", True)):
            fallback = {"format_version": 1, "run": failure.run, "status": "failed", "notes": [failure.args[0]]}
            printing.show(failure.result.summary if failure.result else fallback, json, printing.summary)
        raise
    printing.show(summary, json, printing.summary)
