"""The Prefect flow: one task for each stage of the DAG. The store is the only cache, and tasks pass its keys."""

import time
from contextlib import suppress

from prefect import State, flow, get_client, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.states import Completed, Failed

from nodelore.errors import NodeloreError
from nodelore.pipelines.display import announce
from nodelore.pipelines.markdown import summary_markdown
from nodelore.progress import track
from nodelore.storage.runs import load_run
from nodelore.tasks.job import Job
from nodelore.tasks.stage import Stage

HISTORY_SECONDS = 10

started_tasks: list[State] = []


@flow(name="nodelore", flow_run_name="{run}", persist_result=False)
def chain(run: str) -> State:
    """Take a recorded run as far as it can go."""
    summary = (job := settle_all(Job(load_run(run)))).finish()
    create_markdown_artifact(summary_markdown(summary), key="nodelore-summary", description="The run's summary")
    return Failed(message=job.run.error) if job.run.error else Completed()


def settle_all(job: Job) -> Job:
    states: dict[str, State] = {}
    for stage in job.remaining():
        sources = {job.execution.source(place) for place in (*stage.inputs.values(), *stage.optional.values())}
        upstream = [state for name, state in states.items() if name in sources and state.is_completed()]
        states[stage.name] = _settle(job, stage, upstream)
        started_tasks.append(states[stage.name])
        with suppress(NodeloreError):  # a full disk is reported by the stage that meets it
            job.run.save()
    return job


def _settle(job: Job, stage: Stage, upstream: list[State]) -> State:
    @task(name=stage.name, task_run_name=stage.name, cache_policy=NO_CACHE, persist_result=False)
    def settle() -> State:
        with track(stage.name, None):
            outcome = job.settle(stage)
        announce(stage.name, outcome)
        if outcome.error:
            raise outcome.error
        name = {"cached": "Cached", "skipped": "Skipped"}.get(outcome.status, "Completed")
        return Completed(name=name, data=outcome.artifact and outcome.artifact.key)

    return settle(return_state=True, wait_for=upstream)


def start(name: str, run: str) -> None:
    """Run a flow, and see its history stored before the server may stop."""
    state = {"chain": chain}[name](run, return_state=True)
    if state.is_failed() and load_run(run).status == "running":  # not a stage's failure, so no record tells of it
        state.result()
    EventsWorker.drain_all()
    APILogWorker.drain_all()
    ours = {"id": {"any_": [str(state.state_details.flow_run_id)]}}
    deadline = time.monotonic() + HISTORY_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            ended = {
                "flow_runs": ours,
                "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}},
            }
            if client.request("POST", "/task_runs/count", json=ended).json() >= len(started_tasks):
                return
            time.sleep(0.05)
