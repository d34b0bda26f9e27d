"""Progress bars on standard error, and a line for each finished stage there and in the flow run's log."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prefect import get_run_logger
from prefect.exceptions import MissingContextError
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from nodelore import progress
from nodelore.tasks.walk.performing import Outcome

STYLES = {"computed": "green", "cached": "dim", "failed": "red"}


@contextmanager
def showing(visible: bool) -> Iterator[None]:
    console = Console(stderr=True, quiet=not visible, highlight=False, markup=False)
    name, detail = (TextColumn(f"{{task.{part}}}", markup=False) for part in ("description", "fields[detail]"))
    columns = name, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), detail
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as progress.display:
        yield


def announce(name: str, outcome: Outcome) -> None:
    if outcome.status == "computed":
        with suppress(MissingContextError):
            get_run_logger().info("%s was computed in %.1f s.", name, outcome.seconds)
    if progress.display and outcome.status in STYLES:
        seconds = "" if outcome.status == "cached" else f"{outcome.seconds:7.1f} s"
        progress.display.console.print(f"{name:<26}{outcome.status:<9}{seconds}", style=STYLES[outcome.status])
