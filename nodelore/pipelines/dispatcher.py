"""Handing the deployments' due runs to workers.

It stands in for Prefect's runner, whose processes outlive a killed parent, and for its concurrency limits, whose slot a
killed server never frees. Here a run counts as going on only while a process holds its lock.
"""

import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse, FlowRunResponse, SetStateStatus
from prefect.states import Cancelled, Pending

from nodelore.errors import NodeloreError
from nodelore.pipelines.assignment import Assignment
from nodelore.pipelines.deployments import Deployments
from nodelore.pipelines.launch import Server, worker
from nodelore.pipelines.leases import leasing
from nodelore.pipelines.processes import GRACE_SECONDS, dismiss, tell
from nodelore.pipelines.reaper import died, needs_process, reap, stopped
from nodelore.storage.runs import Run, list_runs


@dataclass
class Active:
    name: str
    deployment: DeploymentResponse
    out: str | None
    process: subprocess.Popen[bytes]
    resources: ExitStack  # the process and its lease
    dismissed: float | None = None

    def stop(self) -> None:
        """Ask first. Called again once the grace is over, it kills."""
        dismiss(self.process)
        self.dismissed = self.dismissed or time.monotonic()
        if time.monotonic() - self.dismissed > GRACE_SECONDS:
            self.process.kill()


class Dispatcher:
    def __init__(
        self,
        server: Server,
        client: SyncPrefectClient,
        deployments: Deployments,
        parallel: int,
        say: Callable[[str], None],
    ) -> None:
        self.server, self.client, self.deployments, self.parallel, self.say = server, client, deployments, parallel, say
        self.active: dict[UUID, Active] = {}

    def turn(self) -> None:
        reap(self.client)  # a turn after a worker has died, by when the server has stored its last tasks
        self._follow()
        served = self.deployments.current()
        due = self.client.get_scheduled_flow_runs_for_deployments(list(served), datetime.now(UTC))
        latest = {flow_run.deployment_id: flow_run.id for flow_run in due if _is_firing(flow_run)}
        for flow_run in due:
            if _is_firing(flow_run) and latest[flow_run.deployment_id] != flow_run.id:
                self._skip(flow_run, "It was missed, and a later firing takes its place.")
            elif flow_run.deployment_id and flow_run.id not in self.active:
                self._offer(flow_run, served[flow_run.deployment_id])

    def close(self) -> None:
        """Stop every worker. Their runs can be retried or resumed."""
        with ExitStack() as every:
            for active in self.active.values():
                active.stop()
                every.push(active.resources)
        reap(self.client)

    def _follow(self) -> None:
        """Stop the workers whose runs were cancelled or deleted, and let go of those that have ended."""
        if not self.active:
            return
        ended = {key for key, active in self.active.items() if active.process.poll() is not None}
        own = FlowRunFilter.model_validate({"id": {"any_": list(self.active)}})
        states = {flow_run.id: flow_run.state for flow_run in self.client.read_flow_runs(flow_run_filter=own)}
        for key, active in list(self.active.items()):
            state = states.get(key)
            if key in ended:
                self.active.pop(key).resources.close()
                if not state or needs_process(state):  # the next turn closes it
                    state = (stopped if active.dismissed else died)(active.name)
                self.say(f"Run {active.name} of {active.deployment.name}: {state.name}. {state.message or ''}".strip())
            elif active.dismissed or not state or state.is_cancelling() or state.is_cancelled():
                active.stop()

    def _offer(self, flow_run: FlowRunResponse, deployment: DeploymentResponse) -> None:
        """A run whose output folder is in use waits for it. A firing does not: the next one will come."""
        firing, room = _is_firing(flow_run), len(self.active) < self.parallel
        if not (firing or room):
            return
        record = self._record(flow_run, deployment)
        busy = isinstance(record, Run) and self._is_in_use(record.out)
        if firing and (busy or any(other.deployment.id == deployment.id for other in self.active.values())):
            self._skip(flow_run, "The job's last run is still going on.")
        elif room and not busy:
            self._start(flow_run, deployment, record)

    def _record(self, flow_run: FlowRunResponse, deployment: DeploymentResponse) -> Run | str:
        """The run that was asked for, or why there is none. A flow run is named after its run."""
        try:
            form = self.deployments.form_of(deployment).filled(flow_run.parameters)
            retried = flow_run.run_count and any(run.id == flow_run.name for run in list_runs())
            return form.again(flow_run.name) if retried else form.fresh()
        except NodeloreError as error:
            return str(error)
        except Exception as error:  # no form may end `serve`
            return f"The parameters cannot be used: {type(error).__name__}: {error}"

    def _is_in_use(self, out: str | None) -> bool:
        """By a worker here, or by a command."""
        used = [active.out for active in self.active.values()]
        used += [run.out for run in list_runs() if run.status == "running"]
        return any(Path(folder).resolve() == Path(str(out)).resolve() for folder in used if folder)

    def _start(self, flow_run: FlowRunResponse, deployment: DeploymentResponse, record: Run | str) -> None:
        if isinstance(record, Run):
            name, out, threads = record.id, record.out, record.settings["threads"]
            assignment = Assignment(str(flow_run.id), record=asdict(record))
        else:
            name, out, threads, assignment = flow_run.name, None, None, Assignment(str(flow_run.id), refusal=record)
        with ExitStack() as resources:
            resources.enter_context(leasing(self.server.env, assignment.lease))
            if self.client.set_flow_run_state(flow_run.id, Pending()).status != SetStateStatus.ACCEPT:
                return
            self.client.update_flow_run(flow_run.id, name=name)
            process = resources.enter_context(worker(self.server, assignment, threads))
            tell(process, "")
            self.active[flow_run.id] = Active(name, deployment, out, process, resources.pop_all())
        self.say(f"Run {name} of {deployment.name}: Started.")

    def _skip(self, flow_run: FlowRunResponse, reason: str) -> None:
        self.client.set_flow_run_state(flow_run.id, Cancelled(name="Skipped", message=reason))


def _is_firing(flow_run: FlowRunResponse) -> bool:
    """Whether a schedule asks for it, rather than a person who retries it."""
    return flow_run.auto_scheduled and flow_run.state_name in ("Scheduled", "Late")
