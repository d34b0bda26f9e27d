"""Runs into one output folder take turns, so that each carries over from the one before."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from nodelore.errors import InputError
from nodelore.storage.claims import claims_folder
from nodelore.storage.formats import key_of
from nodelore.storage.home import writing
from nodelore.storage.runs import Run


@contextmanager
def its_turn(run: Run, say: Callable[[str], object]) -> Iterator[None]:
    """Wait for this home's other run into the folder. A resumed run is refused: it would replace a later output."""
    path = claims_folder() / "outputs" / f"{key_of(str(Path(str(run.out)).resolve()))}.lock"
    with ExitStack() as held:
        with writing(path):
            try:
                held.enter_context(FileLock(path, blocking=False))
            except Timeout:
                busy = f"A run into {run.out} is still going on."
                if run.attempts > 1:
                    raise InputError(f"{busy} `nodelore runs` shows it. Wait for it to end.") from None
                say(f"{busy} This one waits for it.")
                held.enter_context(FileLock(path))
                run.started = time.time()
        yield
