"""A run's progress in Prefect's UI. A thread reads the bars now and then, so no loop waits for the server."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact
from prefect.client.orchestration import SyncPrefectClient
from rich.progress import Task

from nodelore import progress
from nodelore.pipelines.client import SERVER_ERRORS
from nodelore.pipelines.markdown import as_text
from nodelore.tasks.walk.comparison import Comparison
from nodelore.tasks.walk.job import Job

REPORT_SECONDS, LOG_SECONDS = 2, 30


@contextmanager
def reporting(client: SyncPrefectClient, work: Job | Comparison) -> Iterator[None]:
    """Keep one progress artifact current while the block runs."""
    jobs, done = list(work.jobs()), threading.Event()
    thread = threading.Thread(target=copy_context().run, args=[_report, client, jobs, done], daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(REPORT_SECONDS)


def standing(jobs: list[Job]) -> tuple[float, str]:
    """The percentage of stages that are settled, and the same in words with what is going on."""
    marks = [stage.name in job.execution.outcomes for job in jobs for stage in (*job.reading, *job.working)]
    settled, stages = sum(marks), len(marks)
    doing = map(_in_words, progress.display.tasks if progress.display else [])
    return 100 * settled / stages, "; ".join([f"{settled} of {stages} stages", *doing])


def _in_words(bar: Task) -> str:
    count = f"{bar.completed:,.0f} of {bar.total:,.0f}" if bar.total else ""
    return " ".join(filter(None, [bar.description, count, bar.fields["detail"]]))


def _report(client: SyncPrefectClient, jobs: list[Job], done: threading.Event) -> None:
    artifact, shown, logged, last = None, "", time.monotonic(), False
    while not last:
        last = bool(shown) and done.wait(REPORT_SECONDS)
        percent, words = standing(jobs)
        if words != shown:
            with suppress(*SERVER_ERRORS):
                artifact = _show(client, artifact, percent, as_text(shown := words))
            if time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                get_run_logger().info("%s", words)


def _show(client: SyncPrefectClient, artifact: UUID | None, percent: float, description: str) -> UUID:
    if artifact is None:
        return create_progress_artifact(percent, description=description)  # type: ignore[return-value]
    changes = {"data": percent, "description": description}
    client.request("PATCH", "/artifacts/{id}", path_params={"id": artifact}, json=changes)
    return artifact
