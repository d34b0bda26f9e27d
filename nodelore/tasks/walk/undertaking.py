"""A run's record, and what it stands for: one job, or a comparison of many."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import Timeout

from nodelore.configs.loader import load_settings
from nodelore.configs.settings import Settings
from nodelore.errors import InputError, StorageError
from nodelore.storage.home import home
from nodelore.storage.model_folder import ModelFolder
from nodelore.storage.output_folder import check_folder, holds_model
from nodelore.storage.runs import Run
from nodelore.tasks.walk.comparison import Comparison
from nodelore.tasks.walk.job import Job


def new_run(command: str, settings: Settings, out: str | Path | None) -> Run:
    """Without `out` or `job.out`, the output folder is under NODELORE_HOME."""
    if not settings.data.nodes and not settings.data.dataset:
        raise InputError(
            "There is no graph to read. Give a table of nodes, or --dataset, or a --config that names one."
        )
    run, out = Run(command, asdict(settings), None), out or settings.job.out
    run.out = str(Path(out).expanduser().absolute() if out else home() / "outputs" / run.id)
    if command == "update" and settings.data.nodes and holds_model(Path(run.out)):
        # A column that has turned up since must not take the place of one that the model was trained on.
        trained, data = ModelFolder(run.out).description["columns"], run.settings["data"]
        roles = ("id", "text") if settings.data.coarse else ("id", "text", "label")
        data |= {role: trained[role] for role in roles if data[role] in (None, ()) and trained.get(role)}
    return run


def reopen(run: Run, changes: Mapping[str, Any]) -> Run:
    """The record, ready for another attempt with these changes to its settings."""
    if any(name.startswith(("data", "preset")) for name in changes):
        raise InputError("A resumed run keeps its data and preset. Start a new run: it reuses all finished work.")
    run.settings = asdict(load_settings(None, run.settings | dict(changes)))
    run.started, run.status, run.stages, run.summary, run.error = time.time(), "running", {}, None, None
    run.attempts += 1
    return run


@contextmanager
def holding(run: Run) -> Iterator[Job | Comparison]:
    """Check the input, and save the record, which counts as running until the block or its process ends."""
    check_folder(Path(str(run.out)), run.command)
    try:
        held = run.lock().acquire(timeout=1, blocking=True)  # those who ask whether it is live hold it for a moment
    except Timeout:
        raise InputError(f"Run {run.id} is still going on in another process.") from None
    except OSError as error:
        raise StorageError(f"{home()} cannot be written: {error.strerror}. Free some space there.") from error
    try:
        with held:
            work = undertake(run)
            run.save()
            yield work
    finally:
        if not run.path.exists():  # its input was refused
            run.forget()


def undertake(run: Run) -> Job | Comparison:
    """Both have `jobs`, `settle_cached` and `finish`. Bad input raises here."""
    return Comparison(run) if run.command == "compare" else Job(run)
