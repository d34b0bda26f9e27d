"""The DAG's stages as Prefect tasks. The store is the only cache, and tasks pass its keys."""

from contextlib import suppress

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from nodelore.errors import NodeloreError
from nodelore.pipelines.display import announce
from nodelore.progress import track
from nodelore.storage.runs import Run
from nodelore.tasks.comparison import Comparison
from nodelore.tasks.job import Job
from nodelore.tasks.stage import Stage


def settle_all(run: Run, work: Job | Comparison) -> int:
    """Inside a flow, take the work as far as it can go. Gives the number of tasks that it took."""
    tasks = Tasks(run)
    for job in work.jobs():
        tasks.settle_all(job)
    return tasks.count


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
