"""Closing the flow runs and tasks whose process has ended. As a process of its own, it makes one pass."""

import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from prefect import State
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.states import Cancelled, Completed, Crashed

from nodelore.errors import InputError
from nodelore.pipelines.client import SERVER_ERRORS, connect
from nodelore.pipelines.leases import abandoned
from nodelore.storage.runs import load_run

SETTLED = timedelta(seconds=15)  # a server stores tasks in batches, so one may turn up after its flow run has ended
OPEN_TASKS = TaskRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING"]}}})


def stopped(run: str) -> State:
    return Cancelled(message=f"It was stopped. Finished work is kept. To go on: nodelore resume {run}")


def died(run: str) -> State:
    with suppress(InputError):
        if load_run(run).status == "completed":
            return Completed(message="The run completed, but could not tell the server.")
    cause = "Its process was killed, ran out of memory, or lost the server."
    return Crashed(message=f"{cause} Finished work is kept. To go on: nodelore resume {run}")


def needs_process(state: State) -> bool:
    return not (state.is_final() or state.is_scheduled() or state.name == "Suspended")


def reap(client: SyncPrefectClient) -> None:
    """Close every dead flow run of this home. With none, it asks the server nothing."""
    for lease in abandoned(os.environ):
        if close(client, lease.stem):
            lease.unlink(missing_ok=True)


def close_stopped(lease: str) -> None:
    with connect() as client:
        close(client, lease, on_request=True)


def close(client: SyncPrefectClient, lease: str, on_request: bool = False) -> bool:
    """End whatever is open of a lease's flow run, and say whether that is for good."""
    named = {"operator": "or_", "id": {"any_": [lease]}, "idempotency_key": {"any_": [lease]}}
    for flow_run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(named)):
        state = flow_run.state
        assert state
        ending = stopped if on_request or state.is_cancelling() or state.is_cancelled() else died
        own = FlowRunFilter.model_validate({"id": {"any_": [flow_run.id]}})
        for task in client.read_task_runs(flow_run_filter=own, task_run_filter=OPEN_TASKS):
            client.set_task_run_state(task.id, ending(flow_run.name), force=True)
        if needs_process(state) or (on_request and state.is_crashed()):  # Prefect's word for Ctrl-C in its own code
            client.set_flow_run_state(flow_run.id, ending(flow_run.name), force=True)
            return False
        return datetime.now(UTC) - state.timestamp > SETTLED
    return True


if __name__ == "__main__":
    with suppress(*SERVER_ERRORS), connect() as connected:
        reap(connected)
