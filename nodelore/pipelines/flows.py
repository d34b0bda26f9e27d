"""The Prefect flow: one task for each stage of the DAG. The store is the only cache, and tasks pass its keys."""

import time
from contextlib import suppress

from prefect import State, flow, get_client, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from nodelore.errors import NodeloreError
from nodelore.pipelines.display import announce
from nodelore.pipelines.markdown import summary_markdown
from nodelore.progress import track
from nodelore.storage.runs import Run, load_run
from nodelore.tasks.job import Job
from nodelore.tasks.stage import Stage
from nodelore.tasks.undertaking import undertake

HISTORY_SECONDS = 10


class Tasks:
    """A flow run's tasks. Among a comparison's jobs, a stage that they share is one task."""

    def __init__(self, run: Run) -> None:
        self.run, self.count = run, 0
        self.made: dict[str, State] = {}  # by artifact key

    def settle_all(self, job: Job) -> None:
        for stage in job.remaining():
            known = job.execution.outcomes.get(stage.name) or job.execution.peek(stage)
            if known and (known.artifact.key in self.made if known.artifact else job.run is not self.run):
                job.settle(stage)
                continue
            state, self.count = self._as_task(job, stage), self.count + 1
            if artifact := job.execution.history.get(stage.name):
                self.made[artifact.key] = state
            with suppress(NodeloreError):  # a full disk is reported by the stage that meets it
                self.run.save()

    def _as_task(self, job: Job, stage: Stage) -> State:
        @task(name=stage.name, task_run_name=stage.name, cache_policy=NO_CACHE, persist_result=False)
        def settle() -> State:
            with track(stage.name, None):
                outcome = job.settle(stage)
            announce(stage.name, outcome)
            if outcome.error:
                raise outcome.error
            name = {"cached": "Cached", "skipped": "Skipped"}.get(outcome.status, "Completed")
            return Completed(name=name, data=outcome.artifact and outcome.artifact.key)

        sources = {job.execution.source(place) for place in stage.places}
        upstream = [self.made[done.key] for name, done in job.execution.history.items() if name in sources]
        return settle(return_state=True, wait_for=upstream)


@flow(name="nodelore", flow_run_name="{run}", persist_result=False)
def chain(run: str) -> State:
    """Take a recorded run as far as it can go."""
    record = load_run(run)
    work, tasks = undertake(record), Tasks(record)
    for job in work.jobs():
        tasks.settle_all(job)
    create_markdown_artifact(summary_markdown(work.finish()), key="nodelore-summary", description="The run's summary")
    _await_history(tasks.count)
    return Failed(message=record.error) if record.error else Completed()


def start(run: str) -> None:
    state = chain(run, return_state=True)
    APILogWorker.drain_all()
    if state.is_failed() and load_run(run).status == "running":  # not a stage's failure, so no record tells of it
        state.result()


def _await_history(tasks: int) -> None:
    """The server records tasks from events, in batches, and a temporary one must not stop before it has."""
    EventsWorker.drain_all()
    ended = {
        "flow_runs": {"id": {"any_": [flow_run.id]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}},
    }
    deadline = time.monotonic() + HISTORY_SECONDS
    with get_client(sync_client=True) as client:
        while client.request("POST", "/task_runs/count", json=ended).json() < tasks and time.monotonic() < deadline:
            time.sleep(0.05)
