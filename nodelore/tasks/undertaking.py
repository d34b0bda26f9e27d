"""What a run's record stands for: one job, or a comparison of many."""

from nodelore.storage.runs import Run
from nodelore.tasks.comparison import Comparison
from nodelore.tasks.job import Job


def undertake(run: Run) -> Job | Comparison:
    """Both have `jobs`, `settle_cached` and `finish`. Bad input raises here."""
    return Comparison(run) if run.command == "compare" else Job(run)
