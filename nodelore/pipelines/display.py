"""Progress bars, and a line for each finished stage, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from nodelore import progress
from nodelore.tasks.execution import Outcome

STYLES = {"computed": "green", "cached": "dim", "failed": "red"}


@contextmanager
def showing(visible: bool) -> Iterator[None]:
    console = Console(stderr=True, quiet=not visible, highlight=False, markup=False)
    name, detail = (TextColumn(f"{{task.{part}}}", markup=False) for part in ("description", "fields[detail]"))
    columns = name, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), detail
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as progress.display:
        yield


def announce(name: str, outcome: Outcome) -> None:
    if progress.display and outcome.status in STYLES:
        seconds = "" if outcome.status == "cached" else f"{outcome.seconds:7.1f} s"
        progress.display.console.print(f"{name:<26}{outcome.status:<9}{seconds}", style=STYLES[outcome.status])
