"""The DAG's stages as Prefect tasks. The store is the only cache, and tasks pass its keys."""

from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed

from nodelore.configs.job import ClusterSettings
from nodelore.errors import NodeloreError
from nodelore.pipelines.cluster import Cluster, connected
from nodelore.pipelines.display import announce
from nodelore.progress import track
from nodelore.storage.runs import Run
from nodelore.tasks.stage import Stage
from nodelore.tasks.walk.comparison import Comparison
from nodelore.tasks.walk.job import Job
from nodelore.tasks.walk.performing import Outcome, perform


def settle_all(run: Run, work: Job | Comparison) -> int:
    """Inside a flow, take the work as far as it can go. Gives the number of tasks that it took."""
    jobs, settings = list(work.jobs()), ClusterSettings(**run.settings["cluster"])
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(connected(settings)) if settings.ray else None
        except NodeloreError as error:
            jobs[0].adopt(Stage("cluster", ""), Outcome("failed", error=error))
            return 0
        tasks = Tasks(run, jobs, cluster)
        for job in work.jobs():
            tasks.settle_all(job)
        return tasks.count + (cluster.finished if cluster else 0)


class Tasks:
    """A flow run's tasks. Among a comparison's jobs, a stage that they share is one task.

    Stages are settled in the DAG's order. On a cluster, methods' steps are sent ahead as soon as their inputs exist.
    """

    def __init__(self, run: Run, jobs: list[Job], cluster: Cluster | None) -> None:
        self.run, self.jobs, self.cluster, self.count = run, jobs, cluster, 0
        self.made: dict[str, State] = {}  # by artifact key
        self.sent: dict[str, Any] = {}  # futures, by artifact key, until their stage's turn comes

    def settle_all(self, job: Job) -> None:
        for stage in job.remaining():
            if self.cluster and self._on_cluster(self.cluster, job, stage):
                continue
            known = job.execution.outcomes.get(stage.name) or self._peek(job, stage)
            if known and (known.artifact.key in self.made if known.artifact else job.run is not self.run):
                job.settle(stage)
                continue
            self.count += 1
            self._note(job, stage, self._as_task(job, stage))

    def _as_task(self, job: Job, stage: Stage) -> State:
        spread = partial(self.cluster.spread, stage.name) if self.cluster and stage.spreads else map

        @task(name=stage.name, task_run_name=stage.name, cache_policy=NO_CACHE, persist_result=False)
        def settle() -> State:
            with track(stage.name, None):
                outcome = job.settle(stage, partial(perform, spread=spread))
            announce(stage.name, outcome)
            if outcome.error:
                raise outcome.error
            name = {"cached": "Cached", "skipped": "Skipped"}.get(outcome.status, "Completed")
            return Completed(name=name, data=outcome.artifact and outcome.artifact.key)

        return settle(return_state=True, wait_for=self._upstream(job, stage))

    def _on_cluster(self, cluster: Cluster, job: Job, stage: Stage) -> bool:
        """Settle the stage if it is a worker's, and say whether it was."""
        if not stage.method or job.drops(stage):
            return False
        self._send(cluster, job)
        if (future := self.sent.pop(job.execution.order(stage).key, None)) is None:
            return False
        with track(stage.name, None):
            running = [other for other in self.sent.values() if not cluster.is_done(other)]
            while not cluster.is_done(future, wait=True):
                if any(map(cluster.is_done, running)):
                    self._send(cluster, job, job.execution.order(stage).key)
                    running = [other for other in self.sent.values() if not cluster.is_done(other)]
        job.adopt(stage, outcome := cluster.outcome(future))
        announce(stage.name, outcome)
        self._note(job, stage, cluster.state(future))
        return True

    def _send(self, cluster: Cluster, current: Job, awaited: str = "") -> None:
        """The current job's steps that spread their shards stay here. Other jobs' go whole: they are many enough."""
        with suppress(NodeloreError):  # the stage that meets it reports it
            for job in self.jobs[self.jobs.index(current) :]:
                for order in job.ready():
                    if order.key not in (*self.sent, awaited) and not (order.stage.spreads and job is current):
                        self.sent[order.key] = cluster.start(
                            order, job.execution.store, self._upstream(job, order.stage)
                        )

    def _peek(self, job: Job, stage: Stage) -> Outcome | None:
        with suppress(NodeloreError):
            return job.execution.peek(stage)
        return None

    def _upstream(self, job: Job, stage: Stage) -> list[State]:
        sources = {job.execution.source(place) for place in stage.places}
        keys = (done.key for name, done in job.execution.history.items() if name in sources)
        return [self.made[key] for key in keys if key in self.made]

    def _note(self, job: Job, stage: Stage, state: State) -> None:
        if artifact := job.execution.history.get(stage.name):
            self.made[artifact.key] = state
        with suppress(NodeloreError):  # a full disk is reported by the stage that meets it
            self.run.save()
