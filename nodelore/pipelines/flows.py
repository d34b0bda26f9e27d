"""The Prefect flow, for a run from the command line or from a deployment."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from prefect import State, flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.events.worker import EventsWorker
from prefect.exceptions import Abort, Pause
from prefect.flow_engine import run_flow_sync
from prefect.logging.handlers import APILogWorker
from prefect.states import Completed, Failed

from nodelore.errors import InputError, NodeloreError, StageError
from nodelore.pipelines import reaper
from nodelore.pipelines.assignment import FLOW, Assignment
from nodelore.pipelines.client import SERVER_ERRORS, answers, connect, explained
from nodelore.pipelines.environment import FLUSH_SECONDS
from nodelore.pipelines.interrupts import held, let_through, unmasked
from nodelore.pipelines.leases import lease_path
from nodelore.pipelines.markdown import summary_markdown
from nodelore.pipelines.reporting import reporting
from nodelore.pipelines.stages import settle_all
from nodelore.storage.runs import Run, load_run
from nodelore.storage.turns import its_turn
from nodelore.tasks.walk.comparison import Comparison
from nodelore.tasks.walk.job import Job
from nodelore.tasks.walk.undertaking import holding, undertake

HISTORY_SECONDS = 10


def carry_out(assignment: Assignment) -> None:
    """Take the run as far as it can go, and leave nothing of it open on the server."""
    attempt = Attempt(assignment)
    try:
        with connect() as client:
            reaper.reap(client)
            attempt.make(client)
    except SERVER_ERRORS as error:  # the lease stays, so the flow run is closed once the server is back
        attempt.failure = attempt.failure or explained(error)
    if attempt.interrupted:
        raise KeyboardInterrupt
    if assignment.held and attempt.failure and (record := load_run(assignment.held)).status == "running":
        with suppress(NodeloreError):  # the parent meets the same full disk, and reports it
            record.close(None, [attempt.failure])


class Attempt:
    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.tasks: int | None = None  # their number, once all have ended
        self.failure: NodeloreError | None = None  # one that the run's record may not tell of
        self.outcome: State | None = None
        self.summary: dict[str, Any] | None = None
        self.interrupted = self.server_lost = False

    def make(self, client: SyncPrefectClient) -> None:
        flow_run = self._flow_run(client)
        earlier = _ended_tasks(client, flow_run.id) if flow_run.run_count else 0  # a retry adds to them

        @flow(name=FLOW, persist_result=False)
        def chain() -> State:
            self.outcome = self._settle(client, flow_run.name)
            if not answers(client):  # Prefect would retry each of its last requests in vain, for a minute or more
                self.server_lost = True
                raise Abort
            if self.summary:
                _show(self.summary)
            return self.outcome

        try:
            with held(), suppress(Abort, Pause):  # from the UI, it was suspended or given another state
                run_flow_sync(chain, flow_run, parameters={}, return_type="state")
        except KeyboardInterrupt:
            self.interrupted = True
        if not self.server_lost:  # otherwise the lease stays, so the flow run is closed once the server is back
            self._wind_up(client, flow_run.id, earlier)

    def _flow_run(self, client: SyncPrefectClient) -> FlowRun:
        if not self.assignment.held:
            return client.read_flow_run(UUID(self.assignment.lease))
        new = {
            "flow_id": str(client.create_flow_from_name(FLOW)),
            "name": self.assignment.held,
            "idempotency_key": self.assignment.lease,
            "state": {"type": "PENDING"},
        }
        return FlowRun.model_validate(client.request("POST", "/flow_runs/", json=new).json())

    def _settle(self, client: SyncPrefectClient, name: str) -> State:
        try:
            let_through()
            with self._work() as (record, work):
                get_run_logger().info("The command is %s, and the output folder is %s.", record.command, record.out)
                with unmasked(), reporting(client, work):
                    self.tasks = settle_all(record, work)
                self.summary = work.finish()
        except KeyboardInterrupt:
            self.interrupted = True
            return reaper.stopped(name)
        except NodeloreError as error:
            self.failure = error
            get_run_logger().error("%s", error)
            return Failed(message=str(error))
        except Exception as error:
            self.failure = StageError(f"The run failed outside its stages: {type(error).__name__}: {error}")
            get_run_logger().exception("%s", self.failure)
            return Failed(message=str(self.failure))
        return Failed(message=record.error) if record.error else Completed()

    @contextmanager
    def _work(self) -> Iterator[tuple[Run, Job | Comparison]]:
        if self.assignment.held:
            yield (record := load_run(self.assignment.held)), undertake(record)
        elif self.assignment.record:
            record = Run(**self.assignment.record)
            with its_turn(record, get_run_logger().info), holding(record) as work:
                yield record, work
        else:
            raise InputError(self.assignment.refusal)

    def _wind_up(self, client: SyncPrefectClient, flow_run: UUID, earlier: int) -> None:
        """The server records tasks from events, in batches, and a temporary one must not stop before it has."""
        for worker in (EventsWorker, APILogWorker):
            worker.drain_all(timeout=HISTORY_SECONDS)
        recorded = self.tasks is not None and _await_tasks(client, flow_run, earlier + self.tasks)
        if not recorded:
            time.sleep(FLUSH_SECONDS * 1.2)
        state = client.read_flow_run(flow_run).state
        if self.outcome and state and (state.is_paused() or state.is_cancelling()):  # asked too late to change it
            state = client.set_flow_run_state(flow_run, self.outcome, force=True).state
        if recorded and state and state.is_final() and not state.is_crashed():
            lease_path(os.environ, self.assignment.lease).unlink(missing_ok=True)
        else:
            reaper.close(client, self.assignment.lease, self.interrupted)


def _show(summary: dict[str, Any]) -> None:
    for note in summary["notes"]:
        get_run_logger().info("%s", note)
    with suppress(*SERVER_ERRORS):
        about = f"Summary: {summary['status']}"  # each attempt leaves one, and the UI lists them in no order
        create_markdown_artifact(summary_markdown(summary), key="nodelore-summary", description=about)


def _await_tasks(client: SyncPrefectClient, flow_run: UUID, tasks: int) -> bool:
    deadline = time.monotonic() + HISTORY_SECONDS
    while _ended_tasks(client, flow_run) < tasks:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _ended_tasks(client: SyncPrefectClient, flow_run: UUID) -> int:
    ended = {
        "flow_runs": {"id": {"any_": [str(flow_run)]}},
        "task_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}},
    }
    return client.request("POST", "/task_runs/count", json=ended).json()
