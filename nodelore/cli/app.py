"""What the commands share. Each imports the API when it runs, so that `--help` is instant."""

from collections.abc import Callable
from typing import Annotated, Any

from cyclopts import App, Parameter

from nodelore.cli import printing
from nodelore.errors import RunFailed

app = App(
    name="nodelore",
    help="Calibrated labels, missing links, vectors and a report, from a table of things and a table of links.",
    help_epilogue="Start with `nodelore demo`, or `nodelore run nodes.csv edges.csv --preset fast --out out`.",
    default_parameter=Parameter(negative=(), show_default=False),
    suppress_keyboard_interrupt=False,
)

Nodes = Annotated[
    str | None, Parameter(help="The table of nodes (id, text, label): CSV, TSV, Parquet, JSON, JSON Lines or xlsx.")
]
Edges = Annotated[
    str | None, Parameter(help="The table of links (source, target). Without it, similar texts stand in.")
]
Trained = Annotated[str, Parameter(help="The output folder of a run.")]
File = Annotated[str | None, Parameter(metavar="FILE")]
Name = Annotated[str | None, Parameter(metavar="NAME")]


def command(place: float, arguments: str = "") -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a command, with its place in the list and the arguments that its usage line shows."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        usage = " ".join(f"Usage: nodelore {function.__name__} {arguments} [OPTIONS]".split())
        return app.command(function, sort_key=place, usage=usage, help_epilogue="")

    return register


def report(job: Callable[[], Any], json: bool) -> None:
    try:
        summary = job().summary
    except RunFailed as failure:
        if json or (failure.result and failure.result.summary.get("model_id", True)):
            fallback = {"format_version": 1, "run": failure.run, "status": "failed", "notes": [failure.args[0]]}
            printing.show(failure.result.summary if failure.result else fallback, json, printing.summary)
        raise
    printing.show(summary, json, printing.summary)
