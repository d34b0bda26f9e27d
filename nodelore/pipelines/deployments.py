"""The deployments that `serve` keeps on the server. The server remembers the jobs, so they survive a restart."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule

from nodelore.configs.job import JobSettings
from nodelore.errors import InputError
from nodelore.pipelines.assignment import FLOW
from nodelore.pipelines.form import Form
from nodelore.pipelines.jobs import JobForm, check_apart, read_job
from nodelore.pipelines.markdown import as_text
from nodelore.pipelines.schedules import schedule_of
from nodelore.storage.formats import key_of

JOB_FLOW = f"{FLOW}-job"  # a flow of their own, so that a job may have a form's name
OURS = FlowFilter.model_validate({"name": {"any_": [FLOW, JOB_FLOW]}})
ACTIONS = {"annotate": "Re-annotates", "predict": "Re-annotates and predicts", "retrain": "Re-annotates and retrains"}


class Deployments:
    def __init__(self, client: SyncPrefectClient, forms: Mapping[str, type[Form]], say: Callable[[str], None]) -> None:
        self.client, self.forms, self.say = client, forms, say
        self.by_entrypoint = {_entrypoint(form): form for form in forms.values()} | {_entrypoint(JobForm): JobForm}
        self.read: dict[Path, object] = {}  # each job file's stamp when it was last read

    def register(self, named: dict[Path, JobSettings]) -> None:
        """The forms, and these jobs beside those that the server remembers. A job replaces one of the same name."""
        remembered, replaced = {}, {file.stem for file in named}
        for file in filter(None, map(_job_file, self._on_server())):
            with suppress(InputError):
                if file.stem not in replaced:
                    remembered[file] = read_job(file).job
        for file, job in remembered.items():
            try:
                check_apart({file: job} | named)
            except InputError as error:
                raise InputError(f"{error} To drop the first, serve with no job, and delete it in the UI.") from None
        for name, form in self.forms.items():
            self._save(FLOW, name, form, inspect.getdoc(form) or "")
        for file, job in named.items():
            self._save_job(file, job)

    def current(self) -> dict[UUID, DeploymentResponse]:
        """Those to serve now. A job whose file has changed gets its new schedule."""
        found = self._on_server()
        for file in filter(None, map(_job_file, found)):
            if self.read.get(file) != (stamp := _stamp(file)):
                try:
                    self._save_job(file, job := read_job(file).job)
                    self.say(f"Job {file.stem} ({file}): {_timing(job)}.")
                except InputError as error:
                    self.say(f"Job {file.stem} keeps its last schedule. {error}")
                self.read[file] = stamp
        return {deployment.id: deployment for deployment in found}

    def form_of(self, deployment: DeploymentResponse) -> type[Form]:
        return self.by_entrypoint[str(deployment.entrypoint)]

    def _on_server(self) -> list[DeploymentResponse]:
        """Copies that were made in the UI count too."""
        found = self.client.read_deployments(flow_filter=OURS)
        return [deployment for deployment in found if deployment.entrypoint in self.by_entrypoint]

    def _save_job(self, file: Path, job: JobSettings) -> None:
        description = (
            f"{ACTIONS[job.action]} as {as_text(str(file))} says, into {as_text(str(job.out))}. "
            "To change the schedule, edit that file. To remove the job, delete this deployment."
        )
        self._save(JOB_FLOW, file.stem, JobForm, description, {"file": str(file)}, schedule_of(file, job))

    def _save(
        self,
        flow: str,
        name: str,
        form: type[Form],
        description: str,
        parameters: dict[str, Any] | None = None,
        cron: CronSchedule | None = None,
    ) -> None:
        """Saving drops the coming firings and whatever was edited in the UI, so what has not changed is left alone."""
        schema, flow_id = form.plain_schema(), self.client.create_flow_from_name(flow)
        version = key_of(description, parameters, schema, cron and cron.model_dump())[:8]
        if not any((old.flow_id, old.name, old.version) == (flow_id, name, version) for old in self._on_server()):
            self.client.create_deployment(
                flow_id,
                name,
                version,
                schedules=[DeploymentScheduleCreate(schedule=cron, slug="job")] if cron else [],  # keeps a pause
                parameters=parameters,
                description=description,
                entrypoint=_entrypoint(form),
                parameter_openapi_schema=schema,
            )


def _entrypoint(form: type[Form]) -> str:
    return f"{form.__module__}.{form.__name__}"


def _job_file(deployment: DeploymentResponse) -> Path | None:
    file = Path(str(deployment.parameters.get("file")))
    return file if deployment.entrypoint == _entrypoint(JobForm) and file.stem == deployment.name else None


def _stamp(file: Path) -> object:
    try:
        return file.stat().st_mtime_ns, file.stat().st_size
    except OSError as error:
        return error.errno


def _timing(job: JobSettings) -> str:
    return f"{job.action} at {job.cron} ({job.timezone})" if job.cron else f"{job.action} on request"
