"""The commands that start, plan and list runs."""

from pathlib import PurePath
from typing import Annotated, Any

from cyclopts import Parameter

from nodelore.cli import printing
from nodelore.cli.app import Edges, File, Name, Nodes, command, report
from nodelore.cli.options import Cluster, Data, Job, Json
from nodelore.errors import InputError

JobOut = Annotated[
    str | None, Parameter(help="The output folder. A --config file may name it, as job.out.", metavar="DIR")
]
DemoOut = Annotated[str, Parameter(help="The output folder; demo-out by default.", metavar="DIR")]


@command(0)
def demo(*, out: DemoOut = "demo-out", json: Json = False, options: Job | None = None) -> None:
    """See it work: sort SciPy's functions into subpackages, by their docstrings and cross-references.

    The graph comes from the installed SciPy. The first run downloads the preset's models.
    """
    from nodelore import api

    result, hidden = api.demo(out=out, **(options or Job()).keywords())
    printing.show(result.summary, json, printing.summary)
    if not json:
        printing.hidden_labels(hidden)


@command(1, "NODES [EDGES] --out DIR")
def run(
    nodes: Nodes = None, edges: Edges = None, /, *, out: JobOut = None, json: Json = False, options: Data | None = None
) -> None:
    """Learn from a graph, and write labels, links, vectors, a report and a model."""
    from nodelore import api

    report(lambda: api.run(nodes, edges, **_keywords(out, options)), json)


@command(2, "NODES [EDGES]")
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


@command(3, "NODES [EDGES] --out DIR")
def annotate(
    nodes: Nodes = None, edges: Edges = None, /, *, out: JobOut = None, json: Json = False, options: Data | None = None
) -> None:
    """Write explanations, roles, semantic edges and sentence vectors. Nothing is trained."""
    from nodelore import api

    report(lambda: api.annotate(nodes, edges, **_keywords(out, options)), json)


@command(3.5, "[NODES [EDGES]] --out DIR")
def update(
    nodes: Nodes = None, edges: Edges = None, /, *, out: JobOut = None, json: Json = False, options: Data | None = None
) -> None:
    """Bring an output folder up to date without training: its model scores the new and edited nodes.

    It starts from the files, columns and settings of the folder's last run.
    """
    from nodelore import api

    report(lambda: api.update(nodes, edges, **_keywords(out, options)), json)


@command(4, "[RUN]")
def resume(run: str | None = None, /, *, json: Json = False, options: Cluster | None = None) -> None:
    """Go on with a run that failed or was interrupted.

    Parameters
    ----------
    run
        The run's name; the last unfinished one by default.
    """
    from nodelore import api

    report(lambda: api.resume(run, **(options or Cluster()).keywords()), json)


@command(10, "[RUN]")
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


@command(11)
def datasets(*, json: Json = False) -> None:
    """List the benchmarks that --dataset takes, with their sources and licences."""
    from nodelore.storage.datasets import DATASETS

    about = ("description", "source", "licence")
    rows = [{"name": name} | {key: getattr(entry, key) for key in about} for name, entry in DATASETS.items()]
    printing.show(rows, json, printing.datasets)


@command(11.5, "[MODEL ...]")
def download(*models: str, preset: Name = None, config: File = None, json: Json = False) -> None:
    """Fetch pretrained models now, so that later runs need no network.

    Parameters
    ----------
    models
        Hugging Face models, each as NAME or NAME@REVISION. Without any, all that the preset or config file uses.
    preset
        The preset whose models to fetch; standard by default.
    config
        A YAML file of settings, whose models to fetch.
    """
    from nodelore.api.downloading import download

    printing.show({"models": download(models, preset, config)}, json, printing.models)


def _keywords(out: str | None, options: Data | None) -> Any:
    from nodelore.configs.loader import stated_by

    keywords = (options or Data()).keywords()
    if not out and not stated_by(keywords.get("config"), keywords["settings"]).get("job.out"):
        raise InputError("Name the output folder with --out.")
    if out and PurePath(out).suffix.lower() in (".csv", ".parquet", ".json", ".jsonl", ".xlsx", ".html"):
        raise InputError(f"{out} is a file's name, and --out names a folder, which will hold predictions.csv and more.")
    return keywords | {"out": out}
