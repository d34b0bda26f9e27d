"""Progress of long loops. Silent unless the running process sets a display."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

display: Any = None  # a rich.progress.Progress


class Advance(Protocol):
    def __call__(self, amount: int = 1, detail: str = "") -> None: ...


@contextmanager
def track(description: str, total: int | None) -> Iterator[Advance]:
    """Show a bar while the block runs. The block calls what it is given as it finishes work."""
    shown = display
    if shown is None:
        yield lambda amount=1, detail="": None
        return
    task = shown.add_task(description, total=total, detail="")
    try:
        yield lambda amount=1, detail="": shown.update(task, advance=amount, detail=detail)
    finally:
        shown.remove_task(task)
