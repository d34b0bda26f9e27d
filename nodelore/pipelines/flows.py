"""The Prefect flow."""

import time

from prefect import State, flow, get_client
from prefect.artifacts import create_markdown_artifact
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run
from prefect.states import Completed, Failed

from nodelore.pipelines.markdown import summary_markdown
from nodelore.pipelines.stages import settle_all
from nodelore.storage.runs import load_run
from nodelore.tasks.undertaking import undertake

HISTORY_SECONDS = 10


@flow(name="nodelore", flow_run_name="{run}", persist_result=False)
def chain(run: str) -> State:
    """Take a recorded run as far as it can go."""
    record = load_run(run)
    work = undertake(record)
    tasks = settle_all(record, work)
    create_markdown_artifact(summary_markdown(work.finish()), key="nodelore-summary", description="The run's summary")
    _await_history(tasks)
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
